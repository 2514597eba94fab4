"""A site: a folder whose daily stage takes batches through intake and the engine into the ledger and the outbox."""
