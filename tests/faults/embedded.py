"""The faults of a single process on SQLite."""

import shutil
from contextlib import contextmanager

from tests.faults.moments import frozen_while
from tests.faults.trial import Trial


class Embedded(Trial):
    def __init__(self, site, blanks, seed, result):
        shutil.copytree(blanks.home, site.environment["SCHEDWEB_HOME"])
        super().__init__(site, site.serve(), blanks.sqlite_token, seed, result)

    def run(self):
        self.inject([kill_it_deciding, kill_it_committing, kill_it_sending])


@contextmanager
def kill_it_deciding(trial):
    _kill_and_restart(trial, "Deciding.")
    yield "single process killed during a decision"


@contextmanager
def kill_it_committing(trial):
    _kill_and_restart(trial, "Committing.", confirm=trial.database.is_being_written)
    yield "single process killed during a commit"


@contextmanager
def kill_it_sending(trial):
    with trial.alarms.sending_one_of([trial.web]) as web:
        web.kill()
    web.start()
    yield "single process killed while sending an alert"


def _kill_and_restart(trial, step, **options):
    with trial.large_jobs():
        frozen_while(step, [trial.web], **options).kill()
        trial.web.start()
