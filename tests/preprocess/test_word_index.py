"""An index that has followed edits says what the files say."""

from random import Random

import pytest

from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.word_index import WordIndex

WORDS = [f"w{number}" for number in range(40)] + ["\xe9"]


@pytest.mark.parametrize("count", [3, 150])
def test_it_follows_files_that_change_come_and_go(count):
    random, index = Random(count), WordIndex()

    def new_file():
        text = " ".join(random.sample(WORDS, random.randrange(4)))
        return SourceFile.of("a.h", text.encode("latin-1"))

    files = [new_file() for _ in range(count)]
    for _ in range(60):
        at = random.randrange(len(files) + 1)
        files[at : at + random.randrange(3)] = [new_file() for _ in range(random.randrange(3))]
        for place, file in enumerate(files):
            file.bit = 1 << place
        index.update(files)
        for word in random.sample(WORDS, 10):
            expected = sum(file.bit for file in files if file.mentions(word))
            assert (word in index, index.files_with([word])) == (bool(expected), expected)
