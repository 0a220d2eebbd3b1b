"""Search spaces from users' files and from a study file's short form."""
