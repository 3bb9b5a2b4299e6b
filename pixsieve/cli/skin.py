"""`pixsieve skin`: a skin mask for each file."""

from pathlib import Path
from typing import Annotated

import typer

from classifiers.errors import ClassifierError
from classifiers.skin.methods import DEFAULT_METHOD, METHODS, SkinMethod, load_method
from pixsieve.cli.output import Format, FormatOption, Row, print_rows, say


def skin(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Images, or folders of them.")],
    out: Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="The folder for the masks.")],
    method: Annotated[
        str, typer.Option(metavar="NAME", help=f"One of: {', '.join(METHODS)}.")
    ] = DEFAULT_METHOD,
    tables: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Use the tables that `train` wrote there.")
    ] = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Write each image's skin mask to DIR/<stem>.png, white for skin.

    Only an earlier mask is ever replaced. Where the name is taken, the mask becomes <stem>-2.png.
    """
    if method not in METHODS:
        raise typer.BadParameter(f"choose from {', '.join(METHODS)}.", param_hint="--method")
    from classifiers.datasets import image_files
    from classifiers.skin.mask_files import mask_paths

    finder = load_method(method, tables)
    images = list(
        dict.fromkeys(file for path in files for file in (image_files(path) if path.is_dir() else [path]))
    )
    out.mkdir(parents=True, exist_ok=True)
    rows = [_segment(finder, file, path) for file, path in zip(images, mask_paths(images, out), strict=True)]
    print_rows(rows, format)
    if all(row["error"] for row in rows):
        raise ClassifierError("No mask was written.")


def _segment(method: SkinMethod, file: Path, path: Path) -> Row:
    from classifiers.datasets import read_picture
    from classifiers.skin.adaptive import Adaptive
    from classifiers.skin.mask_files import write_mask

    try:
        rgb = read_picture(file, long_side=None).frames[0]
        if isinstance(method, Adaptive):
            if not (faces := method.faces(rgb)):
                say(f"{file}: no face found, so the fixed ycbcr rule is used.")
            mask = method.mask_given(rgb, faces)
        else:
            mask = method.mask(rgb)
        write_mask(mask, path)
    except ClassifierError as error:
        say(str(error))
        return {"file": str(file), "mask": None, "skin": None, "error": str(error)}
    if path.stem != file.stem:
        say(f"{file}: {file.stem}.png is taken, so its mask is {path}.")
    return {"file": str(file), "mask": str(path), "skin": round(float(mask.mean()), 4), "error": None}
