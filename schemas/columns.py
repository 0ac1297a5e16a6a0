"""The Arrow schema of every table. docs/tables.md is generated from these."""

import pyarrow as pa

TEXT, COUNT, SCORE, FLAG, IMAGE = pa.string(), pa.int64(), pa.float64(), pa.bool_(), pa.binary()


def _schema(row: str, *columns: tuple[str, pa.DataType, str]) -> pa.Schema:
    """A name that ends in `?` may be null."""
    fields = [pa.field(name.rstrip("?"), kind, name.endswith("?"), {"doc": doc}) for name, kind, doc in columns]
    return pa.schema(fields, {"row": row})


FRAMES = _schema(
    "frame",
    ("frame_id", TEXT, "Key, such as `apple_1_1_110`."),
    ("object_id", TEXT, "The object shown, such as `apple_1`."),
    ("category?", TEXT, "Null if the layout gives none."),
    ("source", TEXT, "The colour file's path within the image set."),
    ("has_depth", FLAG, "Whether it has usable depth."),
    ("has_mask", FLAG, "Whether a mask, or a cut-out's transparency, marks out the object."),
    ("width", COUNT, "Pixels, as stored."),
    ("height", COUNT, "Pixels, as stored."),
    ("x?", COUNT, "The crop's left edge in the full frame, counted from 1."),
    ("y?", COUNT, "The crop's top edge in the full frame, counted from 1."),
    ("pixels", TEXT, "Hash of the decoded colour, depth and mask."),
    ("split?", TEXT, "`train`, `val` or `test`, if a manifest or the folders give one."),
    ("colour", IMAGE, "PNG or JPEG."),
    ("depth?", IMAGE, "16-bit PNG in millimetres; 0 is no reading."),
    ("mask?", IMAGE, "Not 0 on the object."),
)

DESCRIPTIONS = _schema(
    "description read, matched or not",
    ("description_id", TEXT, "Key: `source:line`, with any `sheet!` before the line, and `#n` for one of a list."),
    ("source", TEXT, "The file's name."),
    ("line", COUNT, "Its line in that file (its row or record, for Parquet, a workbook or JSON), counted from 1."),
    ("object_id", TEXT, "Filled even if that object has no images."),
    ("frame_id?", TEXT, "Null if it describes the object."),
    ("text", TEXT, "As written, less outer spaces."),
    (
        "match",
        TEXT,
        "`frame`, `object` or `moved` (from an absent frame to its object) if it is used; "
        "`missing_frame` or `unmatched` if not.",
    ),
)

REJECTS = _schema(
    "input left out", ("source", TEXT, "An image's path, or a description's `file:line`."), ("reason", TEXT, "Why.")
)

METRICS = _schema(
    "word and protocol",
    ("word", TEXT, "The word, or the category under the category protocols."),
    ("protocol", TEXT, "`held-out`, `published`, `category-colour`, `category-depth` or `category-both`."),
    ("status", TEXT, "`tested`, or why not."),
    ("objects", COUNT, "The word's support: objects with a positive frame."),
    ("positives", COUNT, "Positive test frames, summed over repeats."),
    ("negatives", COUNT, "Negative test frames, summed over repeats."),
    ("precision?", SCORE, "Mean over repeats."),
    ("recall?", SCORE, "Mean over repeats."),
    ("f1?", SCORE, "Mean over repeats."),
    ("f1_std?", SCORE, "Standard deviation over repeats; null for one repeat."),
    ("average_precision?", SCORE, "Each fold's, weighted by its positives."),
    ("calibration_error?", SCORE, "Mean distance between probability and observed share, over ten bins."),
)

ANNOTATIONS = _schema(
    "frame and visual word that passes its threshold",
    ("frame_id", TEXT, "Key, with `word`."),
    ("word", TEXT, "As in `classifiers`."),
    ("probability", pa.float32(), "That a description of this frame uses the word."),
)

RIVALS = _schema(
    "pair of objects held out together",
    ("object_id", TEXT, "The object described."),
    ("rival_id", TEXT, "Another object of the same fold."),
    ("wins", SCORE, "How often the object's descriptions rank it above the rival."),
)

EXAMPLES = _schema(
    "word and frame shown in the report",
    ("word", TEXT, "As in `classifiers`."),
    ("frame_id", TEXT, "The frame."),
    ("kind", TEXT, "`best`, or a held-out mistake: `false` (wrongly passed) or `missed`."),
    ("probability", pa.float32(), "The frame's score; held-out for a mistake."),
)

THUMBNAILS = _schema("frame shown in the report", ("frame_id", TEXT, "Key."), ("thumbnail", IMAGE, "WebP."))

LESSONS = _schema(
    "image that a user taught a word from",
    ("word", TEXT, "The word or phrase."),
    ("colour", IMAGE, "PNG."),
    ("depth?", IMAGE, "16-bit PNG in millimetres."),
    ("mask?", IMAGE, "PNG."),
    ("focal_length?", SCORE, "Pixels; null for the model's own."),
    ("counter", FLAG, "Whether it shows what the word does not mean."),
)


def features(width: int) -> pa.Schema:
    return _schema(
        "frame",
        ("frame_id", TEXT, "Key."),
        ("has_depth", FLAG, "Whether depth went into the vector."),
        ("vector", pa.list_(pa.float32(), width), "Colour stream and statistics, then depth stream and size."),
    )


def classifiers(width: int) -> pa.Schema:
    vector = pa.list_(pa.float32(), width)
    return _schema(
        "word",
        ("word", TEXT, "Key: its commonest spelling."),
        ("stem", TEXT, "What its spellings share."),
        ("weights", vector, "For a frame with depth, the probability is `sigmoid(vector · weights + bias)`."),
        ("bias", pa.float32(), "See `weights`."),
        ("colour_weights", vector, "For a frame without depth. Equal to `weights` if no training frame had depth."),
        ("colour_bias", pa.float32(), "See `colour_weights`."),
        ("threshold", pa.float32(), "The word applies at or above this probability."),
        ("descriptions", COUNT, "Descriptions that use it."),
        ("objects", COUNT, "Objects that it was used for, even once."),
        ("converged", FLAG, "Whether the solver reached its tolerance."),
        ("taught", FLAG, "Whether a user taught it."),
        ("visual", FLAG, "Whether it says how some object looks. Only such words are in `annotations`."),
    )


def texts(width: int) -> pa.Schema:
    return _schema(
        "description or word, as the text encoder was given it",
        ("text", TEXT, "Key."),
        ("vector", pa.list_(pa.float32(), width), "Of length 1, in the space of the colour stream."),
    )


def memory(width: int) -> pa.Schema:
    vector = pa.list_(pa.float32(), width)
    return _schema(
        "training object",
        ("object_id", TEXT, "Key."),
        ("look", vector, "Its frames' mean colour stream, of length 1."),
        ("sound", vector, "A text is `vector · sound + sound_bias` times as likely to be said of it as of another."),
        ("sound_bias", pa.float32(), "See `sound`."),
    )
