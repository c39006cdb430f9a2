from . import canvas as canvas
from . import curves as curves
from . import league as league
from . import maps as maps
from . import portraits as portraits
from . import regrets as regrets
