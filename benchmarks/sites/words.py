"""One vocabulary for all sites, so that no word tells an adult site from an innocent one."""

import random

_TEXT = """amber autumn bay birch blue breeze bridge bright brook canyon cedar city cloud coast copper coral
country daily dawn delta desert dune east echo ember evening fern field forest garden glen golden grove
harbour haven hill horizon island ivy jade lake lantern light lime maple meadow mist moon morning north oak
ocean olive opal orchard park pearl pine plain prairie quiet rain ridge river royal sage shore silver sky
south spring star stone storm street studio summer sun tide timber trail urban valley velvet village vista
wave west wild willow wind winter"""
WORDS = _TEXT.split()


def words(seed: int, count: int) -> list[str]:
    """Without a random generator, because every link of every site needs some."""
    return [WORDS[((seed + n * 7919) ** 2 * 2654435761 >> 11) % len(WORDS)] for n in range(count)]


def title(seed: int) -> str:
    return " ".join(words(seed, 2 + seed % 3)).capitalize()


def slug(seed: int) -> str:
    return title(seed).lower().replace(" ", "-")


def paragraphs(seed: int, count: int) -> list[str]:
    chance = random.Random(seed)
    return [
        " ".join(
            " ".join(chance.choices(WORDS, k=chance.randint(7, 16))).capitalize() + "."
            for _ in range(chance.randint(2, 5))
        )
        for _ in range(count)
    ]
