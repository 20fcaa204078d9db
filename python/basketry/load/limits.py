"""The largest input accepted. Each limit is well above what real shops and the public downloads need."""

MAX_LINE_BYTES = 1_000_000
MAX_SESSION_BYTES = 16_000_000
MAX_COLUMNS = 1_000
MAX_ORDER_LINES = 50_000
MAX_ROWS_ABOVE_HEADER = 50
# Detection holds the file in memory.
MAX_ENCODING_DETECTION_BYTES = 500_000_000
MAX_EXPANDED_BYTES = 64_000_000_000
# Order exports compress about tenfold. Small archives are exempt from the ratio.
MAX_EXPANSION_RATIO = 200
RATIO_EXEMPT_BYTES = 250_000_000
MAX_ARCHIVE_DEPTH = 3
