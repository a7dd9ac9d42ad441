package cluster_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/resource"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/sim"
)

var _ = Describe("Over the transport", func() {
	var (
		ctx    = context.Background()
		kernel *sim.Kernel
		c      *cluster.Cluster
		config *rest.Config
		typed  *kubernetes.Clientset
	)
	BeforeEach(func() {
		var err error
		kernel = sim.New(sim.Options{Seed: 1})
		DeferCleanup(kernel.Close)
		c, err = cluster.New(kernel, cluster.Options{APIOnly: true})
		Expect(err).NotTo(HaveOccurred())
		config = &rest.Config{Host: "http://upsim.invalid", Transport: c.Connect(kernel.NewActor("client")).Transport(), QPS: -1}
		typed = kubernetes.NewForConfigOrDie(config)
	})
	create := func(name string) string {
		made, err := typed.CoreV1().ConfigMaps("default").Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
		Expect(err).NotTo(HaveOccurred())
		return made.ResourceVersion
	}
	// watch returns a function that reads the events which have come since it was last called.
	watch := func(query string) func() string {
		request, _ := http.NewRequest(http.MethodGet, config.Host+"/api/v1/configmaps?watch=true&"+query, nil)
		response, err := config.Transport.RoundTrip(request)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(response.Body.Close)
		return func() string {
			text, _ := io.ReadAll(response.Body) // it fails where a real one would block
			return string(text)
		}
	}

	It("a controller-runtime client applies on the server, and meets conflicts", func() {
		runtime, err := client.New(config, client.Options{Log: GinkgoLogr})
		Expect(err).NotTo(HaveOccurred())
		apply := func(manager, value string, options ...client.ApplyOption) error {
			return runtime.Apply(ctx, coreapply.ConfigMap("a", "default").WithData(map[string]string{"key": value}), append(options, client.FieldOwner(manager))...)
		}
		Expect(apply("first", "one")).To(Succeed())
		Expect(apply("second", "two")).To(Satisfy(apierrors.IsConflict))
		Expect(apply("second", "two", client.ForceOwnership)).To(Succeed())
		var stored corev1.ConfigMap
		Expect(runtime.Get(ctx, client.ObjectKey{Namespace: "default", Name: "a"}, &stored)).To(Succeed())
		Expect(stored.Data).To(HaveKeyWithValue("key", "two"))
		Expect(stored.ManagedFields).To(ConsistOf(HaveField("Manager", "second")))
	})

	It("kubectl's resource builder finds objects by a short name, page by page", func() {
		create("a")
		create("b")
		groups, err := restmapper.GetAPIGroupResources(typed.Discovery())
		Expect(err).NotTo(HaveOccurred())
		mapper := restmapper.NewShortcutExpander(restmapper.NewDiscoveryRESTMapper(groups), typed.Discovery(), nil)
		found, err := resource.NewBuilder(getter{config, mapper}).Unstructured().NamespaceParam("default").
			ResourceTypeOrNameArgs(true, "cm").RequestChunksOf(1).Flatten().Do().Infos()
		Expect(found, err).To(HaveExactElements(HaveField("Name", "a"), HaveField("Name", "b")))
	})

	It("a table has a row for each object", func() {
		create("a")
		var table metav1.Table
		Expect(typed.CoreV1().RESTClient().Get().Resource("configmaps").SetHeader("Accept", "application/json;as=Table;v=v1;g=meta.k8s.io").Do(ctx).Into(&table)).To(Succeed())
		Expect(table.Rows).To(ConsistOf(HaveField("Cells", ContainElement("a"))))
	})

	It("a watch gives its initial events, marks their end, and ends with a bookmark", func() {
		create("a")
		read := watch("sendInitialEvents=true&allowWatchBookmarks=true&resourceVersionMatch=NotOlderThan&timeoutSeconds=60")
		Expect(read()).To(MatchRegexp(`^{"type":"ADDED".*"name":"a".*\n{"type":"BOOKMARK".*k8s.io/initial-events-end.*\n$`))
		version := create("b")
		Expect(kernel.Run(time.Minute + time.Second)).To(Succeed())
		Expect(read()).To(MatchRegexp(`^{"type":"ADDED".*"name":"b".*\n{"type":"BOOKMARK".*"resourceVersion":"%s".*\n$`, version))
	})

	It("a watch resumes from a recent version, and gets 410 for one that is forgotten", func() {
		old, recent := create("first"), ""
		for i := range 300 {
			recent = create(fmt.Sprint("c", i))
			kernel.NewActor("clock").After(time.Second, func() {})
			Expect(kernel.Run(time.Second)).To(Succeed())
		}
		create("last")
		Expect(watch("resourceVersion=" + recent)()).To(MatchRegexp(`^{"type":"ADDED".*"name":"last".*\n$`))
		Expect(watch("resourceVersion=" + old)()).To(MatchRegexp(`^{"type":"ERROR".*"code":410`))
	})

	Context("to a cluster that was made for no outside clients", func() {
		BeforeEach(func() {
			var err error
			c, err = cluster.New(kernel, cluster.Options{APIOnly: true, NoOutsideClients: true})
			Expect(err).NotTo(HaveOccurred())
			config.Transport = c.Connect(kernel.NewActor("client")).Transport()
			typed = kubernetes.NewForConfigOrDie(config)
		})

		It("a watch gets 410 rather than miss a change", func() {
			first := create("first")
			create("second")
			Expect(watch("resourceVersion=" + first)()).To(MatchRegexp(`^{"type":"ERROR".*"code":410`))
		})

		It("an apply ends the run rather than miss a conflict", func() {
			create("settings")
			Expect(errorOf(typed.CoreV1().ConfigMaps("default").Apply(ctx, coreapply.ConfigMap("settings", "default"), metav1.ApplyOptions{FieldManager: "mine"}))).
				To(Satisfy(apierrors.IsServiceUnavailable))
			Expect(c.Err()).To(MatchError(ContainSubstring("ConfigMap/default/settings names a field manager")))
		})
	})

	It("the version of Kubernetes decides what is served", func() {
		served := func() error {
			_, err := typed.PolicyV1beta1().PodDisruptionBudgets("default").List(ctx, metav1.ListOptions{})
			return err
		}
		Expect(c.SetKubernetes("1.24")).To(Succeed())
		Expect(typed.ServerVersion()).To(HaveField("Minor", "24"))
		Expect(served()).To(Succeed())
		Expect(c.SetKubernetes("1.25")).To(Succeed())
		Expect(served()).To(Satisfy(apierrors.IsNotFound))
	})
})

type getter struct {
	config *rest.Config
	mapper meta.RESTMapper
}

func (g getter) ToRESTConfig() (*rest.Config, error)    { return rest.CopyConfig(g.config), nil }
func (g getter) ToRESTMapper() (meta.RESTMapper, error) { return g.mapper, nil }
func (g getter) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	client, err := discovery.NewDiscoveryClientForConfig(g.config)
	return memory.NewMemCacheClient(client), err
}
