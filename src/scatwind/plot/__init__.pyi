from .density import nearest_cell as nearest_cell
from .density import plot_density as plot_density
from .maps import plot_map as plot_map
from .motbf import plot_motbf as plot_motbf
from .network import plot_network as plot_network
from .storm import plot_storm as plot_storm
from .zoomable.document import html_map as html_map
