mod hooks;
mod sampling;
