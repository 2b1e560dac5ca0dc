# extension-settings has Python load this file in a server that runs in a project
# that is not trusted. It is written again when needed, so it is safe to delete.
import os
import sys

# "python -m" and "python -c" look for modules in the working folder first. A
# folder that has no importer is passed over. PYTHONSAFEPATH would also keep a
# script from importing the modules beside it, and older versions ignore it.
_project = os.environ.get("EXTENSION_SETTINGS_UNTRUSTED")
if _project and os.path.realpath(os.getcwd()) == _project:
    sys.path_importer_cache[os.getcwd()] = None

# The installation may have a sitecustomize of its own, which this file hides.
sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
_ours = sys.modules.pop("sitecustomize")
try:
    import sitecustomize
except ImportError:
    sys.modules["sitecustomize"] = _ours
