package guests

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/guests/wire"
	"github.com/upsim/upsim/sim"
)

// The kubelet's back-off between the starts of a container, and how long it must run to clear that.
const (
	firstBackOff = 10 * time.Second
	mostBackOff  = 5 * time.Minute
	backOffReset = 10 * time.Minute
)

// slot is a place where a guest runs, one life after another: a pod, or nowhere in particular.
type slot struct {
	host  *Host
	guest *guest
	// pod is nil for a guest with no image. gone is set once it is deleted, or has another image.
	pod  *corev1.Pod
	gone bool

	life *life
	// starting is set while the next life is on the agenda.
	starting *sim.Timer
	backOff  time.Duration
	// done is set if the guest has finished its work.
	done bool
}

func (h *Host) followPod(g *guest, old, pod *corev1.Pod) {
	had, has := old != nil && g.container(old) != nil, pod != nil && g.container(pod) != nil
	switch {
	case had:
		s := h.slots[slices.IndexFunc(h.slots, func(s *slot) bool { return s.guest == g && !s.gone && s.pod.UID == old.UID })]
		if s.gone = !has; has {
			s.pod = pod
		}
	case has:
		h.slots = append(h.slots, &slot{host: h, guest: g, pod: pod})
	}
}

// container returns the pod's first that the guest runs in, or nil.
func (g *guest) container(pod *corev1.Pod) *corev1.Container {
	for i := range pod.Spec.Containers {
		if g.runsImage(pod.Spec.Containers[i].Image) {
			return &pod.Spec.Containers[i]
		}
	}
	return nil
}

func (s *slot) containers() cluster.Containers {
	switch {
	case s.pod == nil:
		return cluster.ContainersRunning
	case s.gone:
		return cluster.ContainersDown
	}
	return s.host.Cluster.Containers(s.pod)
}

// tend starts, stops and kills the guest as its pod and the faults demand. It
// reports whether it has put something on the agenda.
func (s *slot) tend() bool {
	state := s.containers()
	if s.pod != nil && state == cluster.ContainersRunning {
		s.host.Cluster.HoldPod(s.pod)
	}
	if l := s.life; l != nil && !l.alive() {
		if l.kill(); s.pod != nil {
			s.host.Kernel.Record(sim.Event{Actor: s.guest.Name, Verb: "Stopped", Key: s.key(), Cause: l.cause})
		}
	}
	switch l := s.life; {
	case state == cluster.ContainersDown:
		s.starting.Stop()
		s.backOff, s.done = 0, false
	case l != nil && state == cluster.ContainersStopping && !l.stopping:
		l.stopping, l.mustStop = true, true
		l.stir()
		return true
	case l == nil && state == cluster.ContainersRunning && !s.done && !s.starting.Pending() && s.guest.actor != nil && s.guest.actor.Alive():
		s.host.Kernel.Because(0)
		s.starting = s.guest.actor.After(0, s.start)
		return true
	}
	return false
}

func (s *slot) key() sim.Key {
	if s.pod == nil {
		return sim.Key{}
	}
	return kube.KeyOf(s.pod)
}

func (s *slot) start() {
	h := s.host
	if s.containers() != cluster.ContainersRunning {
		return
	}
	if len(h.lives) == mostLives {
		s.done = true
		h.abort(s.guest, fmt.Errorf("more than %d guests would run at once, each a process: use a smaller cluster", mostLives))
		return
	}
	if s.pod != nil || s.backOff > 0 {
		h.Kernel.Because(h.Kernel.Record(sim.Event{Verb: "Started", Key: s.key()}))
	}
	s.guest.ran = true
	if err := s.begin(); err != nil {
		s.done = true
		h.abort(s.guest, err)
	}
}

// ended decides what follows a guest's own end. A failure is the run's crash.
func (s *slot) ended(l *life, report wire.Report) {
	kernel := s.host.Kernel
	// A controller that cannot renew its lease is right to exit, and be started again.
	excused := l.failedByAPI && kernel.Elapsed()-l.lastFailure < excuseTime
	switch {
	case report.Panic != "":
		panic("it panicked: " + report.Panic)
	case report.Error != "" && !excused && !l.stopping:
		panic("it ended with an error: " + report.Error)
	}
	kernel.Because(kernel.Record(sim.Event{Verb: "Exited", Key: s.key(), Note: report.Error}))
	switch {
	case l.stopping:
		return
	case report.Error != "":
		s.host.Restarted(s.guest.Name, report.Error)
	case s.pod == nil && !excused, s.pod != nil && s.host.Cluster.FinishPod(s.pod):
		s.done = true
		return
	}
	if kernel.Elapsed()-l.born >= backOffReset {
		s.backOff = 0
	}
	s.backOff = min(max(2*s.backOff, firstBackOff), mostBackOff)
	s.starting = s.guest.actor.After(s.backOff, s.start)
}
