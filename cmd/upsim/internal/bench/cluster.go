package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
)

const (
	podsPerNode = 30
	zones       = 3
	// A team has a namespace with three workloads, each under a budget.
	apartReplicas, spreadReplicas, storeReplicas = 3, 9, 3
	podsPerTeam                                  = apartReplicas + spreadReplicas + storeReplicas
)

// clusterWriter writes a dump in which consecutive pods are on consecutive
// workers, and so on different nodes and evenly over the zones.
type clusterWriter struct {
	*bufio.Writer
	workers, placed int
}

func writeCluster(path string, nodes int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	w := &clusterWriter{Writer: bufio.NewWriter(file), workers: nodes - zones}
	fmt.Fprint(w, `{"apiVersion":"v1","kind":"List","items":[{"apiVersion":"storage.k8s.io/v1","kind":"StorageClass","metadata":{"name":"disk"},
		"provisioner":"disk.example","volumeBindingMode":"WaitForFirstConsumer"}`)
	for i := range zones {
		w.node(fmt.Sprint("master-", i), i, "control-plane", `{"key":"node-role.kubernetes.io/control-plane","effect":"NoSchedule"}`)
	}
	for i := range w.workers {
		w.node(fmt.Sprint("worker-", i), i, "worker", "")
	}
	for team := range nodes * podsPerNode / podsPerTeam {
		w.team(fmt.Sprint("team-", team))
	}
	fmt.Fprintln(w, "]}")
	return errors.Join(w.Flush(), file.Close())
}

func (w *clusterWriter) item(apiVersion, kind, namespace, name, metadata, rest string) {
	fmt.Fprintf(w, `,
{"apiVersion":%q,"kind":%q,"metadata":{"namespace":%q,"name":%q,"uid":"%s-%s-%s","creationTimestamp":"2026-01-01T00:00:00Z"%s},%s}`,
		apiVersion, kind, namespace, name, kind, namespace, name, metadata, rest)
}

func (w *clusterWriter) node(name string, index int, role, taint string) {
	const room = `{"cpu":"16","memory":"64Gi","pods":"110"}`
	w.item("v1", "Node", "", name,
		fmt.Sprintf(`,"labels":{"kubernetes.io/hostname":%q,"topology.kubernetes.io/zone":"zone-%d","node-role.kubernetes.io/%s":""}`, name, index%zones, role),
		fmt.Sprintf(`"spec":{"taints":[%s]},"status":{"capacity":%s,"allocatable":%s,"conditions":[{"type":"Ready","status":"True"}]}`, taint, room, room))
}

func ownedBy(kind, namespace, name string) string {
	return fmt.Sprintf(`,"ownerReferences":[{"apiVersion":"apps/v1","kind":%q,"name":%q,"uid":"%s-%s-%s","controller":true}]`, kind, name, kind, namespace, name)
}

func selector(app string) string { return fmt.Sprintf(`{"matchLabels":{"app":%q}}`, app) }

func podSpec(app, placement string) string {
	return fmt.Sprintf(`"containers":[{"name":"main","image":"%s:1","resources":{"requests":{"cpu":"100m","memory":"256Mi"}}}],%s`, app, placement)
}

func apart(app string) string {
	return `"affinity":{"podAntiAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":[{"topologyKey":"kubernetes.io/hostname","labelSelector":` + selector(app) + `}]}}`
}

func (w *clusterWriter) team(namespace string) {
	w.deployment(namespace, "api", apartReplicas, apart("api"))
	w.deployment(namespace, "web", spreadReplicas,
		`"topologySpreadConstraints":[{"maxSkew":1,"topologyKey":"topology.kubernetes.io/zone","whenUnsatisfiable":"DoNotSchedule","labelSelector":`+selector("web")+`}]`)
	w.store(namespace)
	for _, app := range []string{"api", "web", "store"} {
		w.item("policy/v1", "PodDisruptionBudget", namespace, app, "", `"spec":{"maxUnavailable":1,"selector":`+selector(app)+`}`)
	}
}

func (w *clusterWriter) deployment(namespace, app string, replicas int, placement string) {
	spec := func(labels string) string {
		return fmt.Sprintf(`"spec":{"replicas":%d,"selector":{"matchLabels":%s},"template":{"metadata":{"labels":%s},"spec":{%s}}}`, replicas, labels, labels, podSpec(app, placement))
	}
	set, labels := app+"-5d8f", fmt.Sprintf(`{"app":%q,"pod-template-hash":"5d8f"}`, app)
	w.item("apps/v1", "Deployment", namespace, app, "", spec(fmt.Sprintf(`{"app":%q}`, app)))
	w.item("apps/v1", "ReplicaSet", namespace, set, `,"labels":`+labels+ownedBy("Deployment", namespace, app), spec(labels))
	for i := range replicas {
		w.pod(namespace, fmt.Sprint(set, "-", i), `,"labels":`+labels+ownedBy("ReplicaSet", namespace, set), podSpec(app, placement))
	}
}

func (w *clusterWriter) store(namespace string) {
	const claim = `"accessModes":["ReadWriteOnce"],"storageClassName":"disk","resources":{"requests":{"storage":"1Gi"}}`
	w.item("apps/v1", "StatefulSet", namespace, "store", "", fmt.Sprintf(`"spec":{"replicas":%d,"serviceName":"store","selector":%s,
		"template":{"metadata":{"labels":{"app":"store"}},"spec":{%s}},"volumeClaimTemplates":[{"metadata":{"name":"data"},"spec":{%s}}]},
		"status":{"currentRevision":"store-7c9b","updateRevision":"store-7c9b"}`, storeReplicas, selector("store"), podSpec("store", apart("store")), claim))
	for i := range storeReplicas {
		name := fmt.Sprint("store-", i)
		volume := namespace + "-" + name
		w.item("v1", "PersistentVolume", "", volume, "", fmt.Sprintf(`"spec":{"accessModes":["ReadWriteOnce"],"storageClassName":"disk","capacity":{"storage":"1Gi"},
			"csi":{"driver":"disk.example","volumeHandle":%q},"claimRef":{"namespace":%q,"name":"data-%s","uid":"PersistentVolumeClaim-%s-data-%s"},
			"nodeAffinity":{"required":{"nodeSelectorTerms":[{"matchExpressions":[{"key":"topology.kubernetes.io/zone","operator":"In","values":["zone-%d"]}]}]}}},
			"status":{"phase":"Bound"}`, volume, namespace, name, namespace, name, w.placed%w.workers%zones))
		w.item("v1", "PersistentVolumeClaim", namespace, "data-"+name, `,"annotations":{"pv.kubernetes.io/bind-completed":"yes"}`,
			fmt.Sprintf(`"spec":{%s,"volumeName":%q},"status":{"phase":"Bound"}`, claim, volume))
		w.pod(namespace, name, `,"labels":{"app":"store","controller-revision-hash":"store-7c9b"}`+ownedBy("StatefulSet", namespace, "store"),
			podSpec("store", apart("store"))+fmt.Sprintf(`,"volumes":[{"name":"data","persistentVolumeClaim":{"claimName":"data-%s"}}]`, name))
	}
}

func (w *clusterWriter) pod(namespace, name, metadata, spec string) {
	const tolerations = `"tolerations":[{"key":"node.kubernetes.io/not-ready","operator":"Exists","effect":"NoExecute","tolerationSeconds":300},` +
		`{"key":"node.kubernetes.io/unreachable","operator":"Exists","effect":"NoExecute","tolerationSeconds":300}]`
	w.item("v1", "Pod", namespace, name, metadata, fmt.Sprintf(`"spec":{%s,%s,"nodeName":"worker-%d"},`+
		`"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True","lastTransitionTime":"2026-01-01T00:00:00Z"}]}`, spec, tolerations, w.placed%w.workers))
	w.placed++
}
