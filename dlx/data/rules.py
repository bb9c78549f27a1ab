"""The rules that decide a value, or the order of rows, whichever file is read.

The defaults are today's. A run records them all, and is always read again by its own.
"""

from dataclasses import dataclass, field
from datetime import date
from typing import Literal


@dataclass(frozen=True)
class ReadingRules:
    year: int = field(default_factory=lambda: date.today().year)  # settles years that have two digits
    leaves_out_totals: bool = True  # a last line that holds the columns' sums
    inherits_decimal_mark: bool = True  # a new file that shows none has the training file's
    pools_lone_levels: bool = True  # a level that training saw once gets no input of its own
    time_spellings: Literal["usual", "basic"] = "usual"  # basic: 2020Q1 is no date, and 58:10 is always hours
    long_texts: Literal["whole", "cut"] = "whole"  # cut: to their column's slots
    heeds_weights: bool = True  # in preprocessing and in which class is rare; and a row of weight 0 is left out
    # Parquet and Arrow
    heeds_frame_metadata: bool = True  # a saved index is no input, and a declared category is one
    duration_unit: Literal["seconds", "ticks"] = "seconds"
    part_order: Literal["natural", "alphabetical"] = "natural"  # of the files in a Parquet folder
    partition_values: Literal["text", "typed"] = "text"  # of its key=value folders
    part_columns: Literal["of all parts", "of the first"] = "of all parts"
    refuses_logged_tables: bool = True  # such as Delta Lake's, whose folders keep the rows that were deleted
    # Workbooks, where several sheets hold the wanted columns
    sheet_choice: Literal["the visible table", "the first"] = "the visible table"
    # Images
    image_types: Literal["all", "common"] = "all"
    part_folders: Literal["usual names", "plain names"] = "usual names"  # training_set too, or only train
    photograph_fit: Literal["whole", "crop"] = "whole"  # to a pretrained model's square
    # Texts
    heeds_pooling: bool = True  # a sentence model's own way of pooling its tokens, and not always their mean
