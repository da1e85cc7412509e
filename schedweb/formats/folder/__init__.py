"""A whole cluster as a folder of Nomad's own documents.

What those cannot say goes in schedweb.json: our settings, the kinds of state that have no file of
Nomad's, and for each document the fields that reading it back would lose. These additions are filed
under the document's digest, so a document that someone has edited is read without them.
"""

from schedweb.formats.folder.contents import Contents
from schedweb.formats.folder.reading import read_folder
from schedweb.formats.folder.writing import write_folder

__all__ = ["Contents", "read_folder", "write_folder"]
