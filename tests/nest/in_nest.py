"""NEST's half of each comparison. It runs in a Python of its own, and reads and prints JSON.

python in_nest.py FUNCTION < arguments.json
"""

import json
import sys

import nest
import numpy as np

# Spike generators reach the neurons after this time, in ms.
LEAD = 1.0
# A parrot does not repeat what arrives at its second port.
SILENT_PORT = {"receptor_type": 1}


def parrot(times, **params):
    """A neuron that fires at the given ms."""
    cell = nest.Create("parrot_neuron", params=params)
    generator = nest.Create("spike_generator", params={"spike_times": np.round(np.array(times) - LEAD, 1)})
    nest.Connect(generator, cell, syn_spec={"delay": LEAD})
    return cell


def pairs(model, synapse, neuron, pre, post, weight, delay):
    nest.CopyModel(model, "learning", synapse)
    options = {"synapse_model": "learning", "weight": weight, "delay": delay} | SILENT_PORT
    sources = [parrot(train, **neuron) for train in pre]
    for source, train in zip(sources, post, strict=True):
        nest.Connect(source, parrot(train, **neuron), syn_spec=options)
    nest.Simulate(3010.0)
    return [nest.GetConnections(source=source, synapse_model="learning").weight for source in sources]


def dopamine(baseline, pre, post, rewards, delay):
    transmitter = nest.Create("volume_transmitter")
    # NEST works in slices of the shortest delay, and errs when one holds a pre spike and a later reward.
    nest.Connect(parrot(rewards), transmitter, syn_spec={"delay": 0.1})
    nest.CopyModel("stdp_dopamine_synapse", "learning", {"volume_transmitter": transmitter, "b": baseline})
    options = {"synapse_model": "learning", "weight": 100.0, "delay": delay} | SILENT_PORT
    nest.Connect(parrot(pre), parrot(post), syn_spec=options)
    nest.Simulate(3101.0)
    return nest.GetConnections(synapse_model="learning").weight


def tsodyks(synapse, pre):
    recorder = nest.Create("weight_recorder")
    nest.CopyModel("tsodyks2_synapse", "tiring", synapse | {"weight_recorder": recorder})
    nest.Connect(parrot(pre), nest.Create("iaf_psc_exp"), syn_spec="tiring")
    nest.Simulate(3010.0)
    return recorder.events["weights"]


def clopath(step, pre, kicks, neuron):
    """Each of the `kicks` is a jump of the voltage in mV, with its times."""
    nest.set(resolution=step)
    cell = nest.Create("aeif_psc_delta_clopath", params=neuron)
    meter = nest.Create("voltmeter", params={"interval": step})
    for size, times in kicks:
        nest.Connect(parrot(times), cell, syn_spec={"weight": size, "delay": 0.1})
    nest.Connect(
        parrot(pre), cell, syn_spec={"synapse_model": "clopath_synapse", "weight": 0.5, "delay": 0.1}
    )
    nest.Connect(meter, cell, syn_spec={"delay": 0.1})
    nest.Simulate(810.0)
    weight = nest.GetConnections(synapse_model="clopath_synapse").weight
    return weight, meter.events["times"][0], meter.events["V_m"]


if __name__ == "__main__":
    nest.set(resolution=0.1, print_time=False)
    answer = globals()[sys.argv[1]](**json.load(sys.stdin))
    print("\nANSWER", json.dumps(answer, default=np.ndarray.tolist))
