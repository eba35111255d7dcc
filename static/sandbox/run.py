"""Runs one program as the `python` command would, in an interpreter that then runs the next."""

import atexit
import contextlib
import gc
import importlib.util
import json
import linecache
import os
import re
import runpy
import sys
import types
import warnings

SHARED = ("/workspace", "/tmp")
ENVIRONMENT = {"MPLBACKEND": "module://intab_figures", "MPLCONFIGDIR": "/tmp/matplotlib", "XDG_CACHE_HOME": "/tmp"}
IMPORTS = re.compile(r"(?:^|[;:])[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+([\w., \t]*)", re.MULTILINE)

sys.dont_write_bytecode = True
sys.path.remove("")


async def main(call, install, is_package, has_open_files):
    call = json.loads(call)
    with afresh(call, has_open_files):
        try:
            folder, source, start = prepare(call["args"])
            sys.path[:0] = [folder, *filter(None, os.environ.get("PYTHONPATH", "").split(":"))]
            for module in outside_imports(source, folder, set()):
                if problem := await install(module):
                    print(f"python: {module} could not be installed. {problem}", file=sys.stderr)
            start()
        except SystemExit as exit:
            if exit.code is None or isinstance(exit.code, int):
                return int(exit.code or 0) & 255
            print(exit.code, file=sys.stderr)
            return 1
        except BaseException as error:
            report(error, is_package)
            return 1
        return 0


def prepare(args):
    """The folder that the program imports from, its source, and what starts it."""
    while args and re.fullmatch(r"-([uBEIOsSq]+|[WX].*)", args[0]):
        args = args[2:] if args[0] in ("-W", "-X") else args[1:]
    match args:
        case ["-V" | "--version", *_]:
            print("Python", sys.version.split()[0])
            sys.exit()
        case ["-m", "pip" | "venv", *_]:
            sys.exit("There is no pip here. Import a package of Pyodide's distribution, and it is installed.")
        case ["-m", module, *rest]:
            sys.argv = [module, *rest]
            return os.getcwd(), f"import {module}", lambda: runpy.run_module(module, run_name="__main__", alter_sys=True)
        case ["-c", source, *rest]:
            sys.argv, name = ["-c", *rest], "<string>"
        case [] | ["-", *_]:
            sys.argv, name, source = args or [""], "<stdin>", sys.stdin.read()
        case [path, *_] if os.path.isfile(path):
            sys.argv, name = args, os.path.abspath(path)
            with open(path, "rb") as file:
                source = importlib.util.decode_source(file.read())
        case [other, *_]:
            problem = "unknown option" if other.startswith("-") else "no such file:"
            print(f"python: {problem} {other}", file=sys.stderr)
            sys.exit(2)

    program = sys.modules["__main__"]
    if os.path.isabs(name):
        program.__file__ = name
    folder = os.path.dirname(name) or os.getcwd()
    return folder, source, lambda: exec(compile(source, name, "exec"), program.__dict__)


def outside_imports(source, folder, seen):
    """Nothing can be fetched once a program runs, so what it and its own modules import is looked for first."""
    for parent, names in IMPORTS.findall(source):
        for name in [parent, *(f"{parent}.{name.split()[0]}" for name in names.split(",") if name.strip())]:
            if not (name := name.strip(".")) or (folder, name) in seen:
                continue
            seen.add((folder, name))
            stems = [os.path.join(base, *name.split(".")) for base in (folder, sys.path[0], os.getcwd())]
            paths = [stem + end for stem in stems for end in (".py", "/__init__.py", "/__main__.py")]
            if path := next(filter(os.path.isfile, paths), None):
                with open(path, errors="replace") as file:
                    yield from outside_imports(file.read(), os.path.dirname(path), seen)
            elif (top := name.split(".")[0]) not in sys.modules:
                yield top
            if name == "zoneinfo":
                yield "tzdata"


def report(error, is_package):
    trace = error.__traceback__
    while trace and trace.tb_frame.f_code.co_filename in ("<intab>", runpy.run_module.__code__.co_filename):
        trace = trace.tb_next
    if isinstance(error, ModuleNotFoundError):
        known = is_package((error.name or "").split(".")[0])
        error.__notes__ = ["Only what an import statement names is installed." if known else "It is not in Pyodide's distribution."]
    sys.excepthook(type(error), error.with_traceback(trace), trace)


@contextlib.contextmanager
def afresh(call, has_open_files):
    path, limit, program = sys.path[:], sys.getrecursionlimit(), types.ModuleType("__main__")
    sys.modules["__main__"] = program
    os.environ.clear()
    os.environ.update(ENVIRONMENT | call["env"])
    os.chdir(call["cwd"])
    streams = [open(number, mode, 1, "utf-8", closefd=False) for number, mode in enumerate("rww")]
    sys.stdin, sys.stdout, sys.stderr = sys.__stdin__, sys.__stdout__, sys.__stderr__ = streams
    try:
        with warnings.catch_warnings():
            yield
    finally:
        atexit._run_exitfuncs()
        for stream in [sys.stdout, *streams[1:]]:
            with contextlib.suppress(Exception):
                stream.flush()
        reset_libraries()
        program.__dict__.clear()
        for name, module in list(sys.modules.items()):
            spec = getattr(module, "__dict__", {}).get("__spec__")
            if spec and (spec.origin or next(iter(spec.submodule_search_locations or ()), "")).startswith(SHARED):
                del sys.modules[name]
        sys.path[:] = path
        for folder in [folder for folder in sys.path_importer_cache if not folder.startswith("/lib")]:
            del sys.path_importer_cache[folder]
        sys.setrecursionlimit(limit)
        linecache.clearcache()
        if has_open_files():
            gc.collect()


def reset_libraries():
    """They stay loaded, which is what makes a second run quick. These are the settings that programs often change."""
    loaded = sys.modules.get
    for name in ("random", "numpy.random"):
        if module := loaded(name):
            module.seed()
    if decimal := loaded("decimal"):
        decimal.setcontext(decimal.Context())
    if logging := loaded("logging"):
        for logger in [logging.root, *logging.root.manager.loggerDict.values()]:
            if isinstance(logger, logging.Logger):
                logger.handlers.clear()
                logger.setLevel(logging.WARNING if logger is logging.root else logging.NOTSET)
    if numpy := loaded("numpy"):
        numpy.set_printoptions(precision=8, suppress=False, threshold=1000, linewidth=75)
    if pyplot := loaded("matplotlib.pyplot"):
        pyplot.close("all")
        pyplot.rcdefaults()
        pyplot.switch_backend(ENVIRONMENT["MPLBACKEND"])
