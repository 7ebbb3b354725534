"""The English words that the mapping to content words treats in their own way, as lemmas."""


def _set_of(words: str) -> set[str]:
    return set(words.split())


# Taggers take these for nouns, verbs, adjectives or adverbs, though they only point, ask, count or stress.
FUNCTION = _set_of(
    """
    about actually ago all almost already also any anymore anyway anywhere as be else enough even ever
    exactly few hello here hey hi how however just least less lot many maybe more most much no not now ok
    okay once one only other own perhaps please pretty quite rather really same several so some somehow
    somewhere such thank thanks that then there therefore this though thus too very when where why yes yet
    """
)
# Content words that say little without another.
LIGHT = _set_of(
    """
    able ask come do find get give go happen have help know let like look make need possible put say see
    seem still sure take tell thing think try use want way wonder
    """
)
NEGATIONS = {"not", "n't", "nt", "never", "no", "neither"}
PARTICLES = {"up", "down", "in", "out", "on", "off", "back", "over", "away"}
# With "up" these make a noun too, which parsers take apart: in "I can't see my top up", they see up a top.
BEFORE_UP = {"top", "set", "sign", "back", "pick", "follow", "check", "start", "look", "mix", "pop", "grow"}
# Before an infinitive these only shade it, as an auxiliary does.
AUXILIARIES = {"have", "go", "seem", "appear", "suppose", "able", "unable"}
# The tagger takes these now for verbs and now for adjectives.
ADJECTIVES = {"pending", "missing"}
RELATIVES = {"that", "which", "who"}
