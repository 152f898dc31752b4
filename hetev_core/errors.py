"""The one error that hetev raises on purpose."""

import errno

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class DataError(Exception):
    """Something in the user's records, notes, lake, run folder or options that they can put right.

    The message names the file, the place and the remedy, and never quotes a note.
    """
