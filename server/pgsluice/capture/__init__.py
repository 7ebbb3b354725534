"""Reading what has changed in a job's source. The triggers that note it are in the SQL files."""
