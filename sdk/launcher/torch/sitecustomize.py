"""Starts recording PyTorch's operators once the program itself has imported torch."""

from __future__ import annotations

import os
import sys
from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType

HERE = os.path.dirname(os.path.abspath(__file__))


def build(torch: ModuleType) -> str:
    """Compiles the recorder for this copy of PyTorch, unless an earlier run has. Gives its path."""
    import fcntl
    import hashlib
    import shlex
    import shutil
    import subprocess

    home = torch.__path__[0]
    libraries = os.path.join(home, "lib")
    identity = f"{home} {torch.__version__} {torch.version.git_version}"
    library = os.path.join(HERE, hashlib.sha256(os.fsencode(identity)).hexdigest()[:16] + ".so")
    source = os.path.join(HERE, "operators.cpp")
    # Ranks and workers start together, and one compiles for all.
    with open(library + ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if os.path.exists(library):
            return library
        known = filter(shutil.which, ["c++", "g++", "clang++", "amdclang++"])
        found: str = next(known, "")
        compiler = shlex.split(os.environ.get("CXX") or found)
        if not compiler:
            raise OSError("no C++ compiler was found; install one, or name it in CXX")
        say(f"note: compiling the recorder for PyTorch {torch.__version__}, once")
        abi = int(torch.compiled_with_cxx11_abi())
        options = ["-std=c++20", "-O2", "-shared", "-fPIC", f"-D_GLIBCXX_USE_CXX11_ABI={abi}"]
        # The layout of its classes depends on this.
        options += [] if torch.version.debug else ["-DNDEBUG"]
        options += [f"-I{home}/include", f"-I{sys.prefix}/include", "-o", library + ".new", source]
        options += [f"-L{libraries}", "-Xlinker", "-rpath", "-Xlinker", libraries, "-ltorch_cpu", "-lc10"]
        result = subprocess.run(compiler + options, stdin=subprocess.DEVNULL, capture_output=True)
        if result.returncode != 0:
            lines = result.stderr.decode(errors="replace").splitlines()
            raise OSError(next((line for line in lines if "error" in line), f"{compiler[0]} failed"))
        os.replace(library + ".new", library)
    return library


def say(message: str) -> None:
    print(f"--torch-trace: {message}", file=sys.stderr)


def start(torch: ModuleType) -> None:
    import atexit
    import ctypes

    try:
        recorder = ctypes.CDLL(build(torch))
        recorder.rocprof_torch_start()
        atexit.register(recorder.rocprof_torch_leave_python)
    except Exception as error:
        say(f"warning: no operators are recorded: {error}")


class Watcher:
    """Finds torch as the other finders would, and has `start` follow its import."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != "torch":
            return None
        others = (finder for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, (finder.find_spec(name, None) for finder in others)), None)
        if spec is not None and spec.loader is not None and spec.origin is not None:
            execute = spec.loader.exec_module

            def execute_and_start(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == "torch" and self in sys.meta_path:
                    sys.meta_path.remove(self)
                    start(module)

            setattr(spec.loader, "exec_module", execute_and_start)
        return spec


def give_way() -> None:
    """Runs the `sitecustomize` that this one hides, if there is one."""
    sys.path[:] = [folder for folder in sys.path if folder != HERE]
    own = sys.modules.pop(__name__)
    try:
        import_module(__name__)
    except ModuleNotFoundError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, own)


sys.meta_path.insert(0, Watcher())
give_way()
