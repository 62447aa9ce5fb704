# Programs that the fault tests need.
