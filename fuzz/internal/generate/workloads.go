package generate

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/scenarios"
)

const userNamespace = "apps"

// workload is something of the cluster's users, with what it needs.
type workload struct {
	kind, name string
	objects    []*unstructured.Unstructured
	// floor is what its budget keeps ready, or 0 if it has none.
	floor int
	// parallel is set for a StatefulSet that replaces a pod while a lower one is down.
	parallel bool
}

func (w workload) subject() string { return w.kind + "/" + userNamespace + "/" + w.name }

func (s source) workloads(t topology) []workload {
	var all []workload
	// A budget needs a second node, to which the first pod can move.
	if len(t.hosts) >= 2 {
		if !s.rarely(2) {
			all = append(all, s.prometheus(t))
		}
		if s.rarely(2) {
			all = append(all, s.protectedDeployment(t))
		}
		if s.rarely(3) {
			all = append(all, crowd(t)...)
		}
	}
	if s.rarely(2) {
		all = append(all, s.unprotected(t))
	}
	if t.Pools[0].Nodes == 3 && s.rarely(3) {
		all = append(all, guards(t.Pools[0]))
	}
	// A drain that waits for an empty node would rightly never end, and a pod would be pinned to a node that is gone.
	if !t.DrainUntilEmpty && t.Nodes == "" && s.rarely(2) {
		all = append(all, s.returning(t))
	}
	if t.Pools[0].Nodes == 3 && s.rarely(2) {
		all = append(all, poolOperator())
	}
	return all
}

func simplePod(image string) tree {
	return tree{"containers": list{tree{"name": "main", "image": image}}}
}

func apart(name string) tree {
	term := tree{"topologyKey": hostLabel, "labelSelector": tree{"matchLabels": tree{"app": name}}}
	return tree{"podAntiAffinity": tree{"requiredDuringSchedulingIgnoredDuringExecution": list{term}}}
}

func budget(name, field string, value any) *unstructured.Unstructured {
	return manifest("policy/v1", "PodDisruptionBudget", userNamespace, name, tree{"spec": tree{"selector": tree{"matchLabels": tree{"app": name}}, field: value}})
}

func claimSpec() tree {
	return tree{"accessModes": list{"ReadWriteOnce"}, "resources": tree{"requests": tree{"storage": "1Gi"}}}
}

// prometheus is a pair with required anti-affinity and a budget.
func (s source) prometheus(t topology) workload {
	const name = "prometheus"
	w := workload{kind: "StatefulSet", name: name, floor: 1}
	spec := with(workloadSpec(name, with(simplePod("prometheus:1"), "affinity", apart(name))), "replicas", int64(2))
	if w.parallel = s.half(); w.parallel {
		spec["podManagementPolicy"] = "Parallel"
	}
	claim := claimSpec()
	switch volumes := pick(s, "none", "zonal", "zonal", "local"); {
	// A local volume would rightly be lost with a node that is replaced.
	case volumes == "local" && t.Nodes != scenarios.ReplaceNodes:
		claim["storageClassName"] = "local"
		w.objects = localVolumes(t.hosts[:2])
		fallthrough
	case volumes != "none":
		spec["volumeClaimTemplates"] = list{tree{"metadata": tree{"name": "data"}, "spec": claim}}
	}
	w.objects = append(w.objects, manifest("apps/v1", w.kind, userNamespace, name, tree{"spec": spec}),
		budget(name, pick(s, "minAvailable", "maxUnavailable"), int64(1)))
	return w
}

func localVolumes(nodes []string) []*unstructured.Unstructured {
	all := objects(manifest("storage.k8s.io/v1", "StorageClass", "", "local", tree{
		"provisioner": "kubernetes.io/no-provisioner", "volumeBindingMode": "WaitForFirstConsumer",
	}))
	for _, node := range nodes {
		term := tree{"matchExpressions": list{tree{"key": hostLabel, "operator": "In", "values": list{node}}}}
		all = append(all, manifest("v1", "PersistentVolume", "", "disk-"+node, tree{"spec": tree{
			"storageClassName": "local", "capacity": tree{"storage": "1Gi"}, "accessModes": list{"ReadWriteOnce"},
			"local": tree{"path": "/disk"}, "nodeAffinity": tree{"required": tree{"nodeSelectorTerms": list{term}}},
		}}))
	}
	return all
}

// protectedDeployment has a budget, and pods that can go to any node.
func (s source) protectedDeployment(t topology) workload {
	const name = "web"
	replicas := pick[int64](s, 2, 3, 4)
	pod := simplePod("web:1")
	// With a node to spare, the surge pod of a rollout has a place.
	if int(replicas) < len(t.hosts) && s.half() {
		pod["affinity"] = apart(name)
	}
	limit := pick(s, budget(name, "maxUnavailable", int64(1)), budget(name, "minAvailable", replicas-1), budget(name, "maxUnavailable", "25%"))
	return workload{kind: "Deployment", name: name, floor: int(replicas) - 1, objects: objects(
		manifest("apps/v1", "Deployment", userNamespace, name, tree{"spec": with(workloadSpec(name, pod), "replicas", replicas)}), limit,
		manifest("v1", "Service", userNamespace, name, tree{"spec": tree{"selector": tree{"app": name}, "ports": list{tree{"port": int64(80)}}}}))}
}

// crowd fills every node with one large pod, so that a drain leaves one Pending
// or preempts another. All else fits beside a large pod.
func crowd(t topology) []workload {
	large := func(name string, replicas int, priority int64) workload {
		pod := tree{"priorityClassName": name, "containers": list{tree{
			"name": "main", "image": "batch:1", "resources": tree{"requests": tree{"cpu": fmt.Sprintf("%dm", t.milliCPU*55/100)}},
		}}}
		spec := with(with(workloadSpec(name, pod), "replicas", int64(replicas)), "strategy", tree{"type": "Recreate"})
		return workload{kind: "Deployment", name: name, objects: objects(
			manifest("scheduling.k8s.io/v1", "PriorityClass", "", name, tree{"value": priority}),
			manifest("apps/v1", "Deployment", userNamespace, name, tree{"spec": spec}))}
	}
	return []workload{large("urgent", 1, -1), large("filler", len(t.hosts)-1, -2)}
}

// unprotected has no budget, and so can be placed in ways that would stop a drain.
func (s source) unprotected(t topology) workload {
	const name = "cache"
	w := workload{kind: "Deployment", name: name}
	pod, replicas := simplePod("cache:1"), pick[int64](s, 1, 2, 4)
	spec := tree{"strategy": tree{"type": "Recreate"}}
	switch pick(s, "spread", "volume", "ordered", "everywhere") {
	case "spread":
		pod["topologySpreadConstraints"] = list{tree{
			"maxSkew": int64(1), "topologyKey": pick(s, zoneLabel, hostLabel), "whenUnsatisfiable": pick(s, "ScheduleAnyway", "DoNotSchedule"),
			"nodeTaintsPolicy": "Honor", "labelSelector": tree{"matchLabels": tree{"app": name}},
		}}
	case "volume":
		replicas, pod["volumes"] = 1, list{tree{"name": "data", "persistentVolumeClaim": tree{"claimName": name}}}
		w.objects = objects(manifest("v1", "PersistentVolumeClaim", userNamespace, name, tree{"spec": claimSpec()}))
	case "ordered":
		w.kind, spec = "StatefulSet", tree{}
	case "everywhere":
		replicas, pod["affinity"] = min(replicas, int64(len(t.hosts))), apart(name)
	}
	for field, value := range workloadSpec(name, pod) { // any order
		spec[field] = value
	}
	w.objects = append(w.objects, manifest("apps/v1", w.kind, userNamespace, name, tree{"spec": with(spec, "replicas", replicas)}))
	return w
}

// returning has a pod that comes back to a cordoned node.
func (s source) returning(t topology) workload {
	const name = "agent"
	pod := simplePod("agent:1")
	w := workload{kind: "StatefulSet", name: name}
	if s.half() {
		pod["nodeSelector"] = tree{hostLabel: t.hosts[0]}
		pod["tolerations"] = list{pick(s, tree{"operator": "Exists"}, tree{"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"})}
	} else {
		pod["nodeName"] = t.hosts[0]
	}
	spec := workloadSpec(name, pod)
	if s.half() {
		w.kind, spec["strategy"] = "Deployment", tree{"type": "Recreate"}
	}
	w.objects = objects(manifest("apps/v1", w.kind, userNamespace, name, tree{"spec": spec}))
	return w
}

// poolOperator is the pod whose node is the last of the control plane to be updated.
func poolOperator() workload {
	const name, master = "machine-config-operator", "node-role.kubernetes.io/master"
	pod := with(with(simplePod("operator:1"), "nodeSelector", tree{master: ""}), "tolerations", list{tree{"key": master, "operator": "Exists"}})
	spec := withAt(workloadSpec(name, pod), name, "template", "metadata", "labels", "k8s-app")
	return workload{kind: "Deployment", name: name, objects: objects(manifest("apps/v1", "Deployment", userNamespace, name, tree{"spec": spec}))}
}

// guards are the bare pods by which OpenShift gives etcd a budget.
func guards(masters scenarios.Pool) workload {
	w := workload{kind: "Pod", name: "guard", objects: objects(budget("guard", "minAvailable", int64(masters.Nodes-1)))}
	for _, node := range nodeNames(masters) {
		w.objects = append(w.objects, manifest("v1", "Pod", userNamespace, "guard-"+node, tree{
			"metadata": tree{"labels": tree{"app": "guard"}},
			"spec":     with(with(simplePod("guard:1"), "nodeName", node), "tolerations", list{tree{"operator": "Exists"}}),
		}))
	}
	return w
}
