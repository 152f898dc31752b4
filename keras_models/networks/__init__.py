"""The recurrent event models. They share their embedding, output layer and trainer through `base.Network`."""
