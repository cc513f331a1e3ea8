"""Keeps a pipeline's directory on the disk, and remembers every byte that the user has written there."""

import os
from pathlib import Path

from spelling import user_files


def regular_files(top):
    """Returns the text of every regular file at or under a path, hidden files included. Links are not followed."""
    paths = [top, *(os.path.join(folder, name) for folder, _, names in os.walk(top) for name in names)]
    return {str(path): read(path) for path in paths if os.path.isfile(path) and not os.path.islink(path)}


def read(path):
    """Returns a file's text, or None if the path leads to no file."""
    try:
        with open(path, encoding="latin-1", newline="") as file:
            return file.read()
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
        return None


def write(path, text, manner="in place"):
    """Writes a file "in place", "by a rename", or in place and "with the old time" put back."""
    path.parent.mkdir(parents=True, exist_ok=True)
    before = path.stat() if manner == "with the old time" and path.exists() else None
    written = path.with_name(".draft") if manner == "by a rename" else path
    written.write_text(text, encoding="latin-1")
    if path.suffix == ".sh":
        written.chmod(0o755)
    if written != path:
        written.rename(path)
    if before:
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def link_text(link, target):
    return "../" * link.count("/") + target


class Project:
    def __init__(self, root, pipeline):
        self.root = Path(root)
        self.pipeline = pipeline
        self.files = {}  # The user's files and links as they were last saved.
        self.links = {}
        self.hand_edits = {}  # The path at which each hand-written text was left, by that text.
        self.originals = {}  # The files of each tree that was left behind by a copy, by the root of that tree.
        self.serial = 0
        (self.root / "side").mkdir(parents=True)
        self.save()

    def refresh(self):
        """Makes NFS forget the names that it has cached, so that the checks see what the nodes have written."""
        for _ in os.walk(self.root):
            pass

    def fresh_number(self):
        """Returns three digits that no other edit has used."""
        self.serial += 1
        return f"{self.serial:03}"

    def save(self, manner=None):
        """Writes what has changed in the pipeline since the last save, and touches nothing else."""
        files, links = user_files(self.pipeline), dict(self.pipeline.links)
        for path in (self.files.keys() - files.keys()) | {link for link, _ in self.links.items() - links.items()}:
            (self.root / path).unlink(missing_ok=True)
        for path, text in files.items():
            if self.files.get(path) != text:
                # A shell may still be reading the old pipeline.sh, or the old script of a maker.
                usual = "by a rename" if path.endswith(".sh") else "in place"
                write(self.root / path, text, manner or usual)
        for link, target in links.items() - self.links.items():
            (self.root / link).parent.mkdir(exist_ok=True)
            (self.root / link).symlink_to(link_text(link, target))
        self.files, self.links = files, links

    def rename_raw(self, old, new):
        """Renames a raw file or link as mv would, so that it keeps its inode and its time."""
        (self.root / old).rename(self.root / new)
        for table in (self.pipeline.files, self.pipeline.links, self.files, self.links):
            if old in table:
                table[new] = table.pop(old)

    def give_up_hand_edits(self, path):
        """Notes that the user is about to destroy what lies at a path, which run-task then need not preserve."""
        for text in regular_files(self.root / path).values():
            self.hand_edits.pop(text, None)

    def write_by_hand(self, path, text, manner="in place"):
        self.give_up_hand_edits(path)
        write(self.root / path, text, manner)
        self.hand_edits[text] = path
