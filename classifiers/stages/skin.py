"""The share of skin-coloured pixels, for a later stage to gate on. It is zero in a grey picture."""

from __future__ import annotations

from typing import TYPE_CHECKING

from classifiers.stages import (
    Finding,
    Options,
    PerPictureStage,
    Runtime,
    Stage,
    StageInfo,
    reject_unknown_options,
)

if TYPE_CHECKING:
    from classifiers.decode import Picture

LABEL = "skin_share"


class SkinShare(PerPictureStage):
    def examine_one(self, picture: Picture, *, explain: bool = False) -> Finding:
        from classifiers.evidence import skin_share

        share = max(skin_share(frame) for frame in picture.frames)
        return Finding({LABEL: share}, f"{share:.0%} of the pixels have a skin colour")


def describe(options: Options, runtime: Runtime) -> StageInfo:
    reject_unknown_options("skin", options)
    return StageInfo(labels=(LABEL,), version="1", default_flags=(LABEL,))


def load(options: Options, runtime: Runtime) -> Stage:
    return SkinShare()
