"""The flags for weighted losses, which the formats with labelled rows take."""

from tfzoo.data.formats.base import Flag

CLASS_WEIGHT = Flag("class_weight", "For training: balanced, or by class as in no=1,yes=20.")
SAMPLE_WEIGHT = Flag("sample_weight", "A column with each row's weight in the loss and the scores.")
