package cluster

import (
	"cmp"
	"time"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/sim"
)

// Timings are the ranges from which the seed draws how long things take. A
// range left zero has its default:
//
//	PodStart      2 s to 20 s
//	PodStop       1 s to 30 s, and never longer than the grace period
//	JobRun        10 s to 1 min
//	VolumeAttach  5 s to 30 s
//	Reboot        2 min to 5 min
type Timings = control.Timings

func withDefaults(t Timings) Timings {
	return Timings{
		PodStart:     cmp.Or(t.PodStart, sim.Range{Min: 2 * time.Second, Max: 20 * time.Second}),
		PodStop:      cmp.Or(t.PodStop, sim.Range{Min: time.Second, Max: 30 * time.Second}),
		JobRun:       cmp.Or(t.JobRun, sim.Range{Min: 10 * time.Second, Max: time.Minute}),
		VolumeAttach: cmp.Or(t.VolumeAttach, sim.Range{Min: 5 * time.Second, Max: 30 * time.Second}),
		Reboot:       cmp.Or(t.Reboot, sim.Range{Min: 2 * time.Minute, Max: 5 * time.Minute}),
	}
}
