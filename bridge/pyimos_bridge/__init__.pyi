from .errors import NetLogoError as NetLogoError
from .errors import NetLogoNotFound as NetLogoNotFound
from .host.experiments import run_experiment as run_experiment
from .host.literals import literal as literal
from .host.model_files import model_path as model_path
from .host.workspace import NetLogo as NetLogo
from .installation.discovery import Installation as Installation
from .installation.discovery import find_netlogo as find_netlogo
