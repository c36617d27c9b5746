//! Why a file's GPU code could not be read.

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("not an ELF file, a static library, an offload bundle or a kpack archive")]
    UnknownFormat,
    #[error(
        "its GPU code has been moved out of this file (the section .hip_fatbin is empty); give the archive in the .kpack folder of its ROCm"
    )]
    CodeElsewhere,
    #[error("{0}")]
    Malformed(String),
    #[error("{place}: {cause}")]
    Within { place: String, cause: Box<Error> },
}

impl Error {
    pub(super) fn within(self, place: impl Into<String>) -> Self {
        Self::Within {
            place: place.into(),
            cause: Box::new(self),
        }
    }
}

impl From<object::Error> for Error {
    fn from(error: object::Error) -> Self {
        Self::Malformed(format!("damaged or cut short ({error})"))
    }
}
