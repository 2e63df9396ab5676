"""The depth model (4.2), from regions whose depth is known."""

from collections.abc import Sequence

import numpy as np
from sklearn.cluster import MiniBatchKMeans

from cupola.arrays import Array
from cupola.errors import CupolaError
from cupola.methods.paper.colour import COMPONENTS, LEVELS, ColourModel, chromaticity
from cupola.methods.paper.depth import (
    SIZE,
    DepthModel,
    appearance_features,
    appearance_maps,
    depth_features,
    patches,
    shrunk,
    texture,
)
from cupola.methods.paper.textons import WORDS, Textons
from cupola.training.paper.dictionary import fit_dictionary
from cupola.training.paper.examples import TRUSTED, Sounded
from cupola.training.paper.mixtures import fit_bank

PIXELS_PER_LEVEL = 1000
PIXELS_PER_TEXTURE = 400
COLOUR_BLUR = 0.003


def fit_depth(examples: Sequence[Sounded], seed: int) -> DepthModel:
    middle = slice(3 * SIZE // 8, 5 * SIZE // 8)
    if np.mean([example.depth[middle, middle] for example in examples]) < 0:
        raise CupolaError(
            "the cups come out as hills: in a `depth` map larger must be deeper, "
            "and `image` must be the left view of a pair and `stereo_image` the right"
        )
    colour, textons = _fit_colour(examples, seed), _fit_textons(examples, seed)
    return DepthModel(colour, textons, fit_dictionary(*training_patches(examples, colour, textons), seed))


def training_patches(examples: Sequence[Sounded], colour: ColourModel, textons: Textons) -> tuple[Array, Array]:
    """The paper's P and Q, with a row for each patch whose depth is mostly trusted."""
    appearance, depth = [], []
    for example in examples:
        trusted = patches(example.confidence >= TRUSTED).mean(axis=1) > 0.5
        appearance.append(appearance_features(appearance_maps(example.region, colour, textons))[trusted])
        depth.append(depth_features(example.depth)[trusted])
    if not sum(map(len, depth)):
        raise CupolaError(
            "too little of the reference depth can be trusted: it must cover the disc and its surroundings"
        )
    return np.concatenate(appearance), np.concatenate(depth)


def _fit_colour(examples: Sequence[Sounded], seed: int) -> ColourModel:
    pictures = np.array([shrunk(example.region.clean) for example in examples], float)
    mean, spread = pictures.mean(axis=(0, 1, 2)), pictures.std(axis=(1, 2)).mean(axis=0)
    colours = np.concatenate([chromaticity(picture, mean, spread) for picture in pictures])
    scaled = np.ravel([(example.depth - example.depth.min()) / np.ptp(example.depth) for example in examples])
    trusted = np.flatnonzero(np.array([example.confidence for example in examples]) >= TRUSTED)
    order = np.random.default_rng(seed).permutation(trusted)
    colours, levels = colours[order], np.rint(scaled[order] * (LEVELS - 1)).astype(np.int16)
    # A level with too few pixels of its own borrows the nearest levels'.
    samples = (colours[np.argsort(abs(levels - level), kind="stable")[:PIXELS_PER_LEVEL]] for level in range(LEVELS))
    counts = np.bincount(levels, minlength=LEVELS) + 1
    bank = fit_bank(samples, COMPONENTS, blur=COLOUR_BLUR, seed=seed)
    return ColourModel(mean, spread, bank, np.log(counts / counts.sum()))


def _fit_textons(examples: Sequence[Sounded], seed: int) -> Textons:
    rng = np.random.default_rng(seed)
    responses = np.concatenate([rng.choice(texture(example.region), PIXELS_PER_TEXTURE) for example in examples])
    spread = responses.std(axis=0) + 1e-6
    return Textons(spread, MiniBatchKMeans(WORDS, n_init=3, random_state=seed).fit(responses / spread).cluster_centers_)
