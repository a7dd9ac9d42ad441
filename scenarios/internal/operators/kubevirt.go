package operators

import (
	"cmp"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/admin"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/internal/standin"
)

const kubeVirtGroup = "kubevirt.io"

// kubeVirt answers the eviction of a virtual machine's pod with a live migration.
var kubeVirt = &operator{
	name: "kubevirt", selector: labelled(kubeVirtGroup, "virt-launcher"), group: machineOf, returns: standin.Anywhere,
	advice: "KubeVirt holds the drain until the virtual machine has migrated. Make it migratable and keep room for it on another node, " +
		"or set its evictionStrategy to LiveMigrateIfPossible or None, which shut it down.",
	review: func(s *Stage, pod *corev1.Pod) error {
		machine := s.named(kubeVirtGroup, "VirtualMachineInstance", pod.Namespace, machineOf(pod))
		strategy := admin.Text(machine, "spec", "evictionStrategy")
		for _, installation := range s.custom(kubeVirtGroup, "KubeVirt", "") {
			strategy = cmp.Or(strategy, admin.Text(installation, "spec", "configuration", "evictionStrategy"))
		}
		if machine.Object == nil {
			s.warnOnce(invariants.NotChecked, kube.KeyOf(pod).String(), "its VirtualMachineInstance is not in the dump, so its evictionStrategy is unknown")
		}
		const webhook = "virt-launcher-eviction-interceptor.kubevirt.io"
		switch {
		case strategy == "" || strategy == "None" || strategy == "LiveMigrateIfPossible" && !migratable(machine):
			return nil
		case strategy == "LiveMigrate" && !migratable(machine):
			return denial(webhook, http.StatusTooManyRequests, "VMI "+machine.GetName()+" is configured with an eviction strategy but is not live-migratable")
		case strategy != "External":
			s.ask(pod)
		}
		return denial(webhook, http.StatusTooManyRequests, "Eviction triggered evacuation of VMI "+machine.GetName())
	},
	react: func(s *Stage, pods []*corev1.Pod) error {
		at := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { _, asked := s.asked[pod.UID]; return asked && pod.DeletionTimestamp == nil })
		switch {
		case at < 0:
		case len(pods) == 1:
			target := standin.Like(pods[at])
			target.Name, target.GenerateName = "", "virt-launcher-"+machineOf(pods[at])+"-"
			_, err := admin.Send(s.cluster, kube.Create, target, "the target of a live migration")
			return err
		case !slices.ContainsFunc(pods, unready):
			s.replaced[pods[at].UID] = true
			return s.remove(pods[at], "its virtual machine has migrated")
		}
		return nil
	},
}

func machineOf(pod *corev1.Pod) string {
	if owner := standin.UnknownOwner(pod); owner != nil {
		return owner.Name
	}
	return pod.Name
}

func migratable(machine *unstructured.Unstructured) bool {
	conditions, _, _ := unstructured.NestedSlice(machine.Object, "status", "conditions")
	return !slices.ContainsFunc(conditions, func(entry any) bool {
		condition, _ := entry.(map[string]any)
		return condition["type"] == "LiveMigratable" && condition["status"] == "False"
	})
}
