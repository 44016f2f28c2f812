from .header import is_behaviorspace as is_behaviorspace
from .reader import read_behaviorspace as read_behaviorspace
