from .errors import InputError as InputError
from .errors import InputWarning as InputWarning
from .speech.corpora import read_chapters as read_chapters
from .speech.corpora import read_corpus as read_corpus
from .speech.corpora import read_transcripts as read_transcripts
from .speech.corpora import read_utterances as read_utterances
from .speech.joining import join_transcripts as join_transcripts
from .speech.sampling import BalancedSubsetSampler as BalancedSubsetSampler
from .speech.speakers import read_speakers as read_speakers
from .speech.wer import WERComparator as WERComparator
from .speech.wer import WERComparison as WERComparison
from .stats.comparison import Comparison as Comparison
from .stats.groups import compare_groups as compare_groups
from .stats.multiplicity import adjust_p as adjust_p
from .stats.published import published_test as published_test
from .text.vectors import WordVectors as WordVectors
from .text.vectors import pretrained_vectors as pretrained_vectors
from .text.vectors import read_vectors as read_vectors
from .text.vectors import train_vectors as train_vectors

__version__: str
