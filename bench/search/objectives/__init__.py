"""Several objectives and limits: how a front is measured, and how the loop searches for one."""
