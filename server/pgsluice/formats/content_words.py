"""Parsed sentences as a graph of their content words, so that two wordings of one thing give one graph.

It reads the labels of Universal Dependencies, and those of spaCy's English and German models. The lists of
words are English; in other languages, the parts of speech alone say what is a content word.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from pgsluice.formats import english
from pgsluice.formats.words import Word, link, merge
from pgsluice_miners.graphs.model import Concept, Graph, Relation, Wording

# Stored parses go by this. Raise it with any change to the graph that a text gives.
VERSION = 3

_LONGEST_WORD, _LONGEST_NAME = 40, 80
_CONTENT = {"NOUN", "PROPN", "VERB", "ADJ", "ADV"}

_SUBJECTS = {"nsubj", "csubj", "sb"}
_PASSIVE_SUBJECTS = {"nsubjpass", "nsubj:pass", "csubjpass", "csubj:pass"}
_ANY_SUBJECTS = _SUBJECTS | _PASSIVE_SUBJECTS
_OBJECTS = {"obj", "dobj", "oa"}
_RELATIVE_CLAUSES = {"relcl", "acl:relcl", "rc"}
_MODIFIERS = {"amod", "advmod", "npadvmod", "compound", "nmod", "obl", "nk", "mo"}
_RELATIONS = {
    role: label
    for label, roles in {
        "agent": (*_SUBJECTS, "obl:agent"),
        "object": (*_PASSIVE_SUBJECTS, *_OBJECTS),
        "theme": (*_RELATIVE_CLAUSES, "xcomp", "ccomp", "advcl", "acl", "pcomp", "oc"),
        "to": ("iobj", "dative", "da"),
        "of": ("poss", "nmod:poss", "ag"),
        "attr": (*_MODIFIERS, "appos", "flat", "acomp", "attr", "oprd", "pd"),
    }.items()
    for role in roles
}


def content_graph(sentences: Iterable[list[Word]]) -> Graph:
    concepts: list[Concept] = []
    relations: list[Relation] = []
    wordings: list[Wording] = []
    for words in sentences:
        link(words)
        for word in words:
            word.lemma = word.lemma.lower()
            # The capital of a sentence's first word is not the word's own.
            word.written = word.form.lower() if word.form.istitle() and word.tag != "PROPN" else word.form
            if word.form.lower() in english.ADJECTIVES:
                word.lemma, word.tag = word.form.lower(), "ADJ"
        _join_names(words)
        _join_words(words)
        for step in (_take_in_marker, _lift_over_preposition, _drop_auxiliary, _share_conjunct):
            for word in words:
                if not word.is_gone:
                    step(word)
        places = {word: len(concepts) + n for n, word in enumerate(filter(_is_content, words))}
        concepts += map(_concept, places)
        wordings += map(_wording, places)
        relations += [
            (places[source], label, places[target])
            for word in places
            for source, label, target in _relations(word)
            if source in places and target in places
        ]
    return Graph(concepts, relations, wordings=wordings)


def says_little(concept: Concept) -> bool:
    """As `[make]` does, or `[GPE]` without its name."""
    return concept[1] is None and (concept[0] in english.LIGHT or concept[0].isupper())


def _is_content(word: Word) -> bool:
    if word.is_gone or word.entity:
        return not word.is_gone and len(word.lemma) <= _LONGEST_NAME
    lemma = word.lemma
    is_word = (2 if lemma.isascii() else 1) <= len(lemma) <= _LONGEST_WORD and any(map(str.isalpha, lemma))
    return (
        is_word and word.tag in _CONTENT and lemma not in english.FUNCTION and lemma not in english.PARTICLES
    )


def _concept(word: Word) -> Concept:
    if word.entity:
        return word.entity, None if word.is_secret else word.lemma
    return _negation(word) + word.lemma, None


def _wording(word: Word) -> Wording:
    is_infinitive = any(each.lemma == "to" for each in word.having({"aux", "mark"}))
    link = "not " * (word.is_negated and _is_place(word)) + word.preposition or "to" * is_infinitive
    if word.entity:
        return link, word.entity if word.is_secret else word.written
    asks = word.tag in ("ADV", "ADJ") and any(each.lemma == "how" for each in word.dependents)
    return link, "how " * asks + _negation(word) + word.written


def _negation(word: Word) -> str:
    if not word.is_negated or _is_place(word):
        return ""
    return "no " if word.tag in ("NOUN", "PROPN") else "not "


def _is_place(word: Word) -> bool:
    """As `mail` is in "the card is in the mail"."""
    return bool(word.preposition and word.tag != "VERB" and word.having(_SUBJECTS))


def _join_names(words: list[Word]) -> None:
    names: list[list[Word]] = []
    for word in words:
        if word.entity and (word.starts_entity or not names or _differs(word, names[-1])):
            names.append([])
        if word.entity and (word.tag not in ("DET", "PART") or (word.is_secret and word.form.istitle())):
            names[-1].append(word)
        else:
            word.entity = ""
    for parts in filter(None, names):
        name = "".join(word.form + " " * (not word.touches_next) for word in parts).strip()
        merge(parts, name, name)


def _differs(word: Word, name: list[Word]) -> bool:
    """As the rest of a name does, after a secret within it."""
    return bool(name) and name[0].entity != word.entity


def _join_words(words: list[Word]) -> None:
    """ "Top-up" and "top up" are one word, however they were parsed, and so is "e-mail"."""
    for place, (first, second) in enumerate(pairwise(words)):
        parts, after = [first, second], words[place + 1 : place + 3]
        if second.form == "-" and first.touches_next and second.touches_next:
            parts += words[place + 2 : place + 3]
        elif first.lemma in english.BEFORE_UP and (up := [word for word in after if word.lemma != "-"][:1]):
            if up[0].form.lower().lstrip("-") not in ("up", "ups"):
                continue
            parts, up[0].lemma = [first, *after[: after.index(up[0]) + 1]], "up"
        else:
            continue
        last = parts[-1]
        if any(word.is_gone or word.entity for word in parts) or not (first.form + last.lemma).isalpha():
            continue
        for word in last.having({"pobj"}):
            word.role = "obj"
        is_particle = last.lemma in english.PARTICLES
        if is_particle and first.head not in parts and last.role in ("advmod", "prt", "compound:prt"):
            last.attach(first, last.role)
        start = f"{first.lemma} " if is_particle else f"{first.form.lower()}-"
        joined = merge(parts, start + last.lemma, first.written + start[-1] + last.written.lstrip("-"))
        if is_particle or joined.tag not in _CONTENT:
            joined.tag = "VERB" if first.tag == "VERB" else "NOUN"


def _take_in_marker(word: Word) -> None:
    """A particle, a negation or a preposition becomes a part of its head."""
    if (head := word.head) is None:
        return
    is_negation = word.lemma in english.NEGATIONS or "Polarity=Neg" in word.features
    is_particle = word.role == "advmod" and word.lemma in english.PARTICLES and head.tag == "VERB"
    if word.role in ("prt", "compound:prt", "svp") or (is_particle and " " not in head.lemma):
        head.lemma, head.written = f"{head.lemma} {word.lemma}", f"{head.written} {word.written}"
        for dependent in list(word.dependents):
            dependent.attach(head, dependent.role)
    elif word.role in ("neg", "ng") or (is_negation and word.role in ("advmod", "det")):
        # "No longer works" is "doesn't work", and "got no reply" is "didn't get a reply".
        if head.head and head.tag == "ADV" and head.lemma in ("long", "longer", "even", "yet"):
            head.is_gone, head = True, head.head
        elif head.head and head.head.tag == "VERB" and head.head.lemma != "be" and word.role == "det":
            head = head.head if head.role in _OBJECTS | _ANY_SUBJECTS else head
        head.is_negated = True
    elif word.role == "case" and word.tag == "ADP":
        head.preposition = word.lemma
    else:
        return
    word.is_gone = True


def _lift_over_preposition(word: Word) -> None:
    """Where a preposition heads its noun, hang the noun on what the preposition hangs on."""
    if (head := word.head) is None or _is_content(head):
        return
    if word.role in ("pobj", "pcomp") or (word.role == "nk" and head.tag == "ADP"):
        above = head.head
        # As in "out of money".
        above = above.head if above and above.tag in ("ADP", "SCONJ") else above
        if word.tag != "VERB":
            word.preposition, word.role = head.lemma, "obl:agent" if head.role == "agent" else "obl"
        word.attach(above, word.role)


def _drop_auxiliary(word: Word) -> None:
    """What is said of the subject takes the place of "is", "has to" or "is unable to"."""
    if word.lemma in english.AUXILIARIES:
        heirs = [each for each in word.having({"xcomp"}) if each.tag == "VERB" and not word.having(_OBJECTS)]
        word.is_negated ^= bool(heirs) and word.lemma == "unable"
    elif word.lemma == "be" or word.tag == "AUX":
        heirs = word.having({"acomp", "pd", "oc"}) or list(filter(_is_content, word.having({"attr"})))
        heirs += [] if word.having({"expl"}) else word.having({"obl"})
        heirs += word.having(_SUBJECTS)
    else:
        return
    if heirs:
        word.give_way(heirs[0])


def _share_conjunct(word: Word) -> None:
    """In "lost my card and PIN", the PIN was lost too."""
    if word.role == "conj" and (first := word.head):
        word.preposition = word.preposition or first.preposition
        word.attach(first.head, first.role)


def _relations(word: Word) -> Iterator[tuple[Word, str, Word]]:
    if (head := word.head) is None:
        return
    role = word.role if word.role in _RELATIONS else word.role.partition(":")[0]
    subjects = word.having(_ANY_SUBJECTS)
    is_participle = "VerbForm=Part" in word.features and "Tense=Past" in word.features
    if subjects:  # "the card that I ordered"
        is_the_object = role in _RELATIVE_CLAUSES and not any(map(_is_content, word.having(_OBJECTS)))
    else:  # "a stolen card"
        is_the_object = role in ("amod", "acl") and word.tag == "VERB" and is_participle
    if role in _ANY_SUBJECTS and head.tag != "VERB":
        yield word, "not " * head.is_negated + head.preposition if _is_place(head) else "attr", head
    elif word.preposition and role in ("obl", "nmod"):
        is_agent = word.preposition == "by" and head.having({"aux:pass"})
        yield head, "agent" if is_agent else word.preposition, word
    elif role in _RELATIVE_CLAUSES and subjects and subjects[0].lemma in english.RELATIVES:
        yield (word, _RELATIONS[subjects[0].role], head) if word.tag == "VERB" else (head, "attr", word)
    elif is_the_object:
        yield word, "object", head
    elif role in _RELATIONS:
        yield head, _RELATIONS[role], word
