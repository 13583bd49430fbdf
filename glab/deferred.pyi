# The names in `glab` whose modules are loaded on first use. lazy_loader reads this file.
from . import effects as effects
from . import locality as locality
from . import plot as plot
from . import puzzles as puzzles
from . import samples as samples
from . import widgets as widgets
from .effects.export.threejs import export_threejs as export_threejs
from .io.arrays import load as load
from .io.images import from_image as from_image
from .io.images import save_image as save_image
from .io.tfjs import load_tfjs_weights as load_tfjs_weights
from .io.video import load_video as load_video
from .io.video import save_video as save_video
from .models.loading import load_model as load_model
from .widgets import capture as capture
from .widgets import identify as identify
from .widgets import show as show
