"""OS::Heat::RandomString."""

from __future__ import annotations

import random
import string
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic import Field, create_model, model_validator

from trueup.drivers.heat.base import Item, RecordDriver
from trueup.model.driver import Spec

ClassName = Literal[
    "lettersdigits", "letters", "lowercase", "uppercase", "digits", "hexdigits", "octdigits"
]
_CLASSES: Mapping[ClassName, str] = {
    "lettersdigits": string.ascii_letters + string.digits,
    "letters": string.ascii_letters,
    "lowercase": string.ascii_lowercase,
    "uppercase": string.ascii_uppercase,
    "digits": string.digits,
    "hexdigits": "0123456789ABCDEF",
    "octdigits": string.octdigits,
}


class _Share(Item):
    min: int = Field(1, ge=1, le=512, description="The fewest of these characters that it has.")


class CharacterSequence(_Share):
    sequence: str = Field(min_length=1, description="The characters.")


if TYPE_CHECKING:
    CharacterClass = _Share
else:
    # A class body cannot declare a field that is named by a keyword.
    _name = Field("lettersdigits", description="A kind of character, such as `digits`.")
    CharacterClass = create_model(
        "CharacterClass", __base__=_Share, **{"class": (ClassName, _name)}
    )


class RandomStringSpec(Spec):
    length: int = Field(32, ge=1, le=512, description="The number of characters.")
    character_classes: list[CharacterClass] | None = Field(
        None,
        description="Kinds of character to draw from. By default letters and digits, even beside"
        " `character_sequences`; `[]` is none.",
    )
    character_sequences: list[CharacterSequence] = Field(
        [], description="Further characters to draw from."
    )
    sequence: ClassName | None = Field(None, description="One more class, in an older form.")
    salt: str | None = Field(None, description="Not used, but changing it draws a new value.")

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        if not self.shares():
            raise ValueError("give a character class or a character sequence")
        if sum(least for _, least in self.shares()) > self.length:
            raise ValueError("the minimums add up to more than the length")
        return self

    def shares(self) -> list[tuple[str, int]]:
        """Each set of characters, and how many must come from it."""
        classes = [(getattr(each, "class"), each.min) for each in self.character_classes or ()]
        if self.sequence or self.character_classes is None:
            classes.append((self.sequence or "lettersdigits", 1))
        own = [(each.sequence, each.min) for each in self.character_sequences]
        return [*((_CLASSES[name], least) for name, least in classes), *own]


class RandomStringDriver(RecordDriver[RandomStringSpec]):
    """Random text, such as a password, that stays the same until a property changes."""

    spec_type = RandomStringSpec
    attributes: ClassVar[Mapping[str, str]] = {"value": "The text."}
    reference = "value"
    secret_attributes = ("value",)

    def make(self, spec: RandomStringSpec) -> Mapping[str, Any]:
        source, shares = random.SystemRandom(), spec.shares()
        drawn = [source.choice(sorted({*each})) for each, least in shares for _ in range(least)]
        alphabet = sorted({character for each, _ in shares for character in each})
        drawn += [source.choice(alphabet) for _ in range(spec.length - len(drawn))]
        source.shuffle(drawn)
        return {"value": "".join(drawn)}
