package controllers_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/upsim/upsim/cluster/kube"
)

var _ = Describe("Imported workloads", func() {
	// export returns a cluster whose hashes are not those of its templates.
	export := func() (objects []kube.Object) {
		source := newWorld(3)
		source.create(deployment("web", 2, "1", "0"))
		source.create(statefulSet("db", 2, appsv1.OrderedReadyPodManagement))
		source.create(daemonSet("agent", "0", "1"))
		source.settle()
		for _, kind := range source.View().Kinds() {
			for _, object := range source.View().List(kind, "") {
				object = object.DeepCopyObject().(kube.Object)
				if template := kube.TemplateOf(object); template != nil {
					template.Spec.Containers[0].Image = "v0"
				}
				if revision, ok := object.(*appsv1.ControllerRevision); ok {
					revision.Data.Raw = bytes.ReplaceAll(revision.Data.Raw, []byte(`"image":"v1"`), []byte(`"image": "v0", "unknownField": null`))
				}
				objects = append(objects, object)
			}
		}
		return objects
	}

	DescribeTable("keep their pods until their template changes", func(alter func(kube.Object) (keep bool)) {
		w := seededWorld(Default, 2, 0)
		for _, object := range export() {
			if alter(object) {
				w.send(kube.Restore, object)
			}
		}
		w.settle()
		edit(w, kube.StatefulSets, shop, "db", func(set *appsv1.StatefulSet) { set.Spec.MinReadySeconds = 1 })
		edit(w, kube.DaemonSets, shop, "agent", func(set *appsv1.DaemonSet) { set.Spec.MinReadySeconds = 1 })
		w.settle()
		for _, name := range w.Components() {
			Expect(w.Restart(name, time.Second)).To(Succeed())
		}
		w.settle()
		Expect(slices.Concat(w.touched(0, "create"), w.touched(0, "delete"))).To(BeEmpty())
		Expect(kube.ControllerRevisions.List(w.View(), shop)).To(HaveLen(2))

		setImage(w, kube.Deployments, "web", "v2")
		setImage(w, kube.StatefulSets, "db", "v2")
		setImage(w, kube.DaemonSets, "agent", "v2")
		w.settle()
		Expect(slices.Concat(w.images("web"), w.images("db"), w.images("agent"))).To(Equal(times(7, "v2")))
	},
		Entry("with their revisions", func(kube.Object) bool { return true }),
		Entry("without revisions", func(object kube.Object) bool { return kube.KindOf(object) != kube.ControllerRevisions.GroupKind }),
		Entry("without revisions or status", func(object kube.Object) bool {
			switch object := object.(type) {
			case *appsv1.StatefulSet:
				object.Status = appsv1.StatefulSetStatus{}
			case *appsv1.DaemonSet:
				object.Status = appsv1.DaemonSetStatus{}
			}
			return kube.KindOf(object) != kube.ControllerRevisions.GroupKind
		}),
		Entry("with revisions that lack a default", func(object kube.Object) bool {
			if revision, ok := object.(*appsv1.ControllerRevision); ok {
				Expect(string(revision.Data.Raw)).To(ContainSubstring(`"dnsPolicy":"ClusterFirst",`))
				revision.Data.Raw = bytes.ReplaceAll(revision.Data.Raw, []byte(`"dnsPolicy":"ClusterFirst",`), nil)
			}
			return true
		}),
	)

	It("from real clusters need no new pod, set or revision", func() {
		corpus := os.Getenv("UPSIM_CORPUS")
		if corpus == "" {
			Skip("UPSIM_CORPUS is not set")
		}
		files, _ := filepath.Glob(filepath.Join(corpus, "drains", "*.yaml"))
		dumps, _ := filepath.Glob(filepath.Join(corpus, "dumps", "*.json"))
		Expect(files).NotTo(BeEmpty())
		for _, file := range slices.Concat(files, dumps) {
			data, err := os.ReadFile(file)
			Expect(err).NotTo(HaveOccurred())
			var list unstructured.UnstructuredList
			Expect(yaml.Unmarshal(data, &list)).To(Succeed())
			w := newWorld(0)
			for i := range list.Items {
				if name := list.Items[i].GetNamespace(); name != "" && kube.Namespaces.Get(w.View(), "", name) == nil {
					namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
					Expect(w.Write(kube.Request{Verb: kube.Restore, Kind: kube.Namespaces.GroupKind, Object: namespace})).Error().NotTo(HaveOccurred())
				}
				if item := &list.Items[i]; item.GroupVersionKind().Group != "config.openshift.io" {
					Expect(w.Write(kube.Request{Verb: kube.Restore, Object: item})).Error().NotTo(HaveOccurred())
				}
			}
			mark := w.mark()
			w.run(time.Hour)
			for _, kind := range []string{"Pod", "ReplicaSet", "ControllerRevision"} {
				Expect(slices.Concat(w.since(mark, "create", kind), w.since(mark, "update", kind), w.since(mark, "delete", kind))).To(BeEmpty(), file)
			}
			// The real controller lets a pod's second budget go stale.
			if len(kube.Budgets.List(w.View(), "")) == 1 {
				Expect(w.since(mark, "", kube.Budgets.Kind)).To(BeEmpty(), "the real controller gave another status in "+file)
			}
		}
	})
})
