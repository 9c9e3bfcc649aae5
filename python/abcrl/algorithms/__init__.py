"""PPO, POCA and V-trace updates, the critics, cloning and the discriminator."""
