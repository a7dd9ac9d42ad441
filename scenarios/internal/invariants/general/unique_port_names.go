package general

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/invariants"
)

// namedPort is a port and the container that declares it.
type namedPort struct {
	name, container string
	number          int32
}

func namedPorts(spec *corev1.PodSpec) []namedPort {
	var ports []namedPort
	for _, containers := range [...][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			for _, port := range containers[i].Ports {
				if port.Name != "" {
					ports = append(ports, namedPort{port.Name, containers[i].Name, port.ContainerPort})
				}
			}
		}
	}
	return ports
}

// twinPorts returns the ports whose name is not their own.
func twinPorts(spec *corev1.PodSpec) (twins []namedPort) {
	ports := namedPorts(spec)
	for i, port := range ports {
		named := func(other namedPort) bool { return other.name == port.name }
		if slices.ContainsFunc(ports[:i], named) || slices.ContainsFunc(ports[i+1:], named) {
			twins = append(twins, port)
		}
	}
	return twins
}

func podSpecOf(object kube.Object) *corev1.PodSpec {
	if pod, ok := object.(*corev1.Pod); ok {
		if kube.PodFinished(pod) || kube.MirrorPod(pod) {
			return nil
		}
		return &pod.Spec
	}
	if template := kube.TemplateOf(object); template != nil {
		return &template.Spec
	}
	return nil
}

// portChecker follows the twins of each subject.
type portChecker struct {
	*invariants.Checker
	// known has each subject and port name that was ever found twice, so that
	// the pods of a damaged template are not findings of their own.
	known map[[2]string]bool
	// pending has the findings that last until the template is mended.
	pending map[[2]string]*invariants.Entry
	names   map[string][]string
}

// uniquePortNames holds when no pod or pod template has two ports of one name.
func uniquePortNames(c *invariants.Checker) {
	ports := &portChecker{Checker: c, known: map[[2]string]bool{}, pending: map[[2]string]*invariants.Entry{}, names: map[string][]string{}}
	for _, kind := range slices.Concat(invariants.WorkloadKinds, invariants.PodMakingKinds) {
		for _, object := range c.View.List(kind, "") {
			ports.inspect(kube.Change{Kind: kind, New: object})
		}
		c.Watch(kind, func(change kube.Change) {
			if change.Old == nil || change.New == nil || kind != kube.Pods.GroupKind && change.Old.GetGeneration() != change.New.GetGeneration() {
				ports.inspect(change)
			}
		})
	}
}

func (c *portChecker) inspect(change kube.Change) {
	object := change.Latest()
	spec := podSpecOf(object)
	if spec == nil {
		return
	}
	var twins []namedPort
	if change.New != nil {
		twins = twinPorts(spec)
	}
	derived := change.Kind == kube.Pods.GroupKind || change.Kind == kube.ReplicaSets.GroupKind
	if derived = derived && metav1.GetControllerOfNoCopy(object) != nil; derived && (len(twins) == 0 || c.scaledToNothing(object)) {
		return
	}
	subject := c.Workloads.SubjectOf(object)
	c.Checked(subject)
	if !derived {
		for _, name := range c.names[subject] {
			key := [2]string{subject, name}
			if found := c.pending[key]; found != nil && !slices.ContainsFunc(twins, func(p namedPort) bool { return p.name == name }) {
				c.Close(found)
				delete(c.pending, key)
			}
		}
	}
	for _, twin := range twins {
		key := [2]string{subject, twin.name}
		if c.pending[key] != nil || derived && c.known[key] {
			continue
		}
		alike := slices.DeleteFunc(slices.Clone(twins), func(p namedPort) bool { return p.name != twin.name })
		c.known[key], c.names[subject] = true, invariants.With(c.names[subject], twin.name)
		c.pending[key] = c.Open(c.describe(subject, change, alike))
	}
}

// scaledToNothing reports whether an object is a past revision, from which no pod is made.
func (c *portChecker) scaledToNothing(object kube.Object) bool {
	set := kube.ReplicaSets.Get(c.View, object.GetNamespace(), object.GetName())
	return set != nil && set.UID == object.GetUID() && set.Spec.Replicas != nil && *set.Spec.Replicas == 0
}

func (c *portChecker) describe(subject string, change kube.Change, twins []namedPort) invariants.Finding {
	var places []string
	for _, twin := range twins {
		places = append(places, fmt.Sprintf("%d in container %s", twin.number, twin.container))
	}
	f := invariants.Finding{
		Subject: subject, Topic: twins[0].name, Causes: c.Chain(change.Event),
		Message: fmt.Sprintf("has %d ports named %q: %s", len(twins), twins[0].name, invariants.Listed(places)),
		Advice:  "Give each port a name of its own. A Service that targets the name reaches only the first.",
	}
	if change.Event == 0 {
		f.Warning = true
		f.Message += "; it had them before the update"
		return f
	}
	m := c.Updater.Manifest(kube.KeyOf(change.New))
	if m == nil || change.Old == nil {
		return f
	}
	if m.Typed == nil || podSpecOf(m.Typed) == nil || podSpecOf(change.Old) == nil {
		return f
	}
	for _, twin := range twins {
		if slices.Contains(namedPorts(podSpecOf(change.Old)), twin) && !slices.Contains(namedPorts(podSpecOf(m.Typed)), twin) {
			write := c.Event(change.Event)
			f.Message += fmt.Sprintf("; the %s by %s left port %d behind, although %s no longer has it",
				write.Verb, write.Actor, twin.number, m.File)
			f.Advice = fmt.Sprintf("The merge must remove the ports that a manifest drops. To repair a cluster, delete the %s: it is made again, clean.", change.Kind.Kind)
		}
	}
	return f
}
