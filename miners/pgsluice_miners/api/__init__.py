"""Mining without a database: baskets, matrices or data frames in, plain records out."""

from pgsluice_miners.api.guesses import guess_columns
from pgsluice_miners.api.mined import Mined
from pgsluice_miners.api.miner import Miner
from pgsluice_miners.api.mining import lines_of, mine, mine_frame, mine_lines
from pgsluice_miners.api.tables import Records

__all__ = ["Mined", "Miner", "Records", "guess_columns", "lines_of", "mine", "mine_frame", "mine_lines"]
