package kubelet

import (
	"cmp"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/nodekit"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/hooks"
	"github.com/upsim/upsim/sim"
)

const (
	// briefWait is too short for a pod to be shown as running and not yet ready.
	briefWait = 30 * time.Second
	// longWait is long enough to be taken for a hang.
	longWait = 5 * time.Minute
	// longestRecorded bounds a start that a dump records. A pod that turned
	// ready later than this had been ready before, and lost it for a while.
	longestRecorded = 2 * time.Hour
	// longestHook bounds a preStop hook whose length is unknown.
	longestHook = 5 * time.Minute
)

// gateTime is how long a readiness gate takes: a load balancer registers the
// pod, and checks it twice.
var gateTime = sim.Range{Min: 30 * time.Second, Max: 90 * time.Second}

// startTime draws how long a pod takes until its containers run, and how much
// longer until it is ready.
func (k *Kubelet) startTime(p *pod) (toRun, toReady time.Duration) {
	spec := &p.object.Spec
	toRun = k.env.Timings.PodStart.Draw(k.env.Rand())
	for i := range spec.InitContainers {
		container := &spec.InitContainers[i]
		if !nodekit.Sidecar(container) {
			sleep, _ := hooks.CommandSleep(slices.Concat(container.Command, container.Args))
			toRun = min(toRun+sleep, hooks.Longest)
			continue
		}
		// The next container waits for a sidecar to start, and not to be ready.
		started, ready := k.probeTime(container)
		toRun, toReady = min(toRun+started, hooks.Longest), max(toReady, ready)-started
	}
	for i := range spec.Containers {
		_, ready := k.probeTime(&spec.Containers[i])
		toReady = max(toReady, ready)
	}
	if len(spec.ReadinessGates) > 0 {
		toReady = max(toReady, gateTime.Draw(k.env.Rand()))
	}
	if len(k.recorded) > 0 {
		// A pod that lost its readiness for a moment looks slow, so only the faster half counts.
		if times := k.recorded[workloadOf(p.object)]; len(times) > 0 {
			span := sim.Range{Min: times[0], Max: times[(len(times)-1)/2]}
			toReady = max(toReady, span.Draw(k.env.Rand())-toRun)
		}
	}
	if toReady <= briefWait {
		return toRun + toReady, 0
	}
	return toRun, toReady
}

// probeTime draws how long after its start a container passes its startup probe,
// and its readiness probe.
func (k *Kubelet) probeTime(container *corev1.Container) (started, ready time.Duration) {
	if container.Lifecycle != nil {
		started, _ = hooks.Sleep(container.Lifecycle.PostStart)
	}
	started = k.passes(container.StartupProbe, started)
	return started, k.passes(container.ReadinessProbe, started)
}

// passes draws when a probe that may begin at some time has succeeded often enough.
func (k *Kubelet) passes(probe *corev1.Probe, from time.Duration) time.Duration {
	if probe == nil {
		return from
	}
	period := seconds(int64(cmp.Or(probe.PeriodSeconds, 10)))
	first := max(from, seconds(int64(probe.InitialDelaySeconds))) + sim.Range{Max: period}.Draw(k.env.Rand())
	return min(first+seconds(int64(max(probe.SuccessThreshold-1, 0))*int64(period/time.Second)), hooks.Longest)
}

func seconds(count int64) time.Duration {
	return time.Duration(min(max(count, 0), int64(hooks.Longest/time.Second))) * time.Second
}

// stopTime draws how long a pod takes to stop: its hooks run first, and the
// grace period cuts everything short.
func (k *Kubelet) stopTime(p *pod) time.Duration {
	grace, span := seconds(ptr.Deref(p.object.DeletionGracePeriodSeconds, 0)), k.env.Timings.PodStop
	if p.state.phase != corev1.PodRunning || p.stage == idle {
		return min(span.Min, grace) // there is no container to wait for
	}
	var hook time.Duration
	for _, containers := range [...][]corev1.Container{p.object.Spec.InitContainers, p.object.Spec.Containers} {
		for i := range containers {
			sleep, known := hooks.Sleep(hooks.PreStop(&containers[i]))
			if !known {
				sleep = sim.Range{Max: min(grace, longestHook)}.Draw(k.env.Rand())
			}
			hook = max(hook, sleep)
		}
	}
	return sim.Range{Min: min(hook+span.Min, grace), Max: min(hook+span.Max, grace)}.Draw(k.env.Rand())
}

// workload names the pods that take alike to start, whatever their revision.
type workload struct{ namespace, kind, name string }

func workloadOf(object *corev1.Pod) workload {
	owner := metav1.GetControllerOfNoCopy(object)
	if owner == nil {
		return workload{object.Namespace, kube.Pods.Kind, object.Name}
	}
	return workload{object.Namespace, owner.Kind, strings.TrimSuffix(owner.Name, "-"+object.Labels[appsv1.DefaultDeploymentUniqueLabelKey])}
}

// recordStart notes how long a ready pod from a dump took to start.
func (k *Kubelet) recordStart(object *corev1.Pod) {
	at := func(kind corev1.PodConditionType) time.Time {
		if condition := nodekit.PodCondition(object, kind); condition != nil && condition.Status == corev1.ConditionTrue {
			return condition.LastTransitionTime.Time
		}
		return time.Time{}
	}
	// The wait for volumes and the network is not the pod's own.
	from := cmp.Or(at(corev1.PodReadyToStartContainers), at(corev1.PodScheduled), object.CreationTimestamp.Time)
	for _, status := range object.Status.ContainerStatuses {
		if running := status.State.Running; status.RestartCount > 0 && running != nil && running.StartedAt.After(from) {
			from = running.StartedAt.Time
		}
	}
	// Ready also changes when the node is out of reach, so it only counts for gates.
	until := cmp.Or(at(corev1.ContainersReady), at(corev1.PodReady))
	if ready := at(corev1.PodReady); len(object.Spec.ReadinessGates) > 0 && ready.Sub(from) <= longestRecorded {
		until = ready
	}
	took := until.Sub(from)
	if took <= 0 || took > longestRecorded || kube.MirrorPod(object) {
		return
	}
	key := workloadOf(object)
	rank, _ := slices.BinarySearch(k.recorded[key], took)
	k.recorded[key] = slices.Insert(k.recorded[key], rank, took)
}

// OnLongWait sets a function that is told when a pod will take long to start, run or stop.
func (k *Kubelet) OnLongWait(tell func(*corev1.Pod, time.Duration)) { k.onLongWait = tell }
