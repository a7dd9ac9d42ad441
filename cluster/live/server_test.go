//go:build unix

package live_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/cluster/live"
	"github.com/upsim/upsim/sim"
)

var _ = Describe("a served cluster", Ordered, func() {
	const patience = 2 * time.Minute
	var (
		ctx     = context.Background()
		access  live.Access
		config  *rest.Config
		outside client.Client
		typed   kubernetes.Interface
		// dialled counts the connections to port, where our own listener stands for a kubelet and an extension.
		dialled atomic.Int32
		port    int

		mutex     sync.Mutex
		exchanges []kube.Exchange
	)
	// traced lists what the invariants were shown of one kind, by one actor.
	traced := func(actor, kind string) (lines []string) {
		mutex.Lock()
		defer mutex.Unlock()
		for _, e := range exchanges {
			if e.Event.Actor == actor && e.Kind.Kind == kind {
				lines = append(lines, fmt.Sprintf("%s %s: %d, %d changed", e.Verb, e.Name, e.Event.Code, len(e.Changes)))
			}
		}
		return lines
	}
	parse := func(format string, values ...any) *unstructured.Unstructured {
		object := &unstructured.Unstructured{}
		Expect(yaml.Unmarshal(fmt.Appendf(nil, format, values...), object)).To(Succeed())
		return object
	}
	apply := func(manager string, object *unstructured.Unstructured) error {
		return outside.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner(manager))
	}
	web := func(image string) *unstructured.Unstructured {
		return parse(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: %s}]}}}}`, image)
	}
	readyPods := func() []corev1.Pod {
		var pods corev1.PodList
		Expect(outside.List(ctx, &pods, client.InNamespace("shop"))).To(Succeed())
		return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return !kube.PodServing(&pod) })
	}

	BeforeAll(func() {
		needServer()
		GinkgoT().Setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(listener.Close)
		port = listener.Addr().(*net.TCPAddr).Port
		go func() {
			for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
				dialled.Add(1)
				connection.Close()
			}
		}()

		opened, done, stopped := make(chan live.Access), make(chan struct{}), make(chan error, 1)
		server, err := live.NewServer(live.ServerOptions{Speed: 1000, Program: func(_ context.Context, access live.Access) error {
			opened <- access
			<-done
			return nil
		}})
		Expect(err).NotTo(HaveOccurred())
		kernel := sim.New(server.Clock(sim.Options{}))
		c, err := cluster.New(kernel, cluster.Options{Backend: server})
		Expect(err).NotTo(HaveOccurred())
		Expect(c.AddNode(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "worker"}, Status: corev1.NodeStatus{
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(port)}},
		}})).To(Succeed())
		c.InjectAPIFault(cluster.APIFault{Actor: cluster.OutsideActor, Kind: "Secret", Effect: cluster.APIConflict})
		c.Observe(func(e kube.Exchange) {
			mutex.Lock()
			defer mutex.Unlock()
			exchanges = append(exchanges, e)
		})
		Expect(server.Expose(kernel, c, func(error) { kernel.Halt() })).To(Succeed())
		go func() { stopped <- errors.Join(kernel.Run(1000*time.Hour), c.Err(), c.Close()) }()
		Eventually(opened, patience).Should(Receive(&access))
		DeferCleanup(func() {
			close(done)
			Expect(<-stopped).To(Succeed())
			Expect(access.Kubeconfig).NotTo(BeAnExistingFile())
		})

		config, err = clientcmd.BuildConfigFromFlags("", access.Kubeconfig)
		Expect(err).NotTo(HaveOccurred())
		config.QPS = -1
		outside, err = client.New(config, client.Options{Log: GinkgoLogr})
		Expect(err).NotTo(HaveOccurred())
		typed = kubernetes.NewForConfigOrDie(config)
	})

	It("is on loopback, and needs the credentials of a private file", func() {
		Expect(config.Host).To(HavePrefix("https://127.0.0.1:"))
		Expect(os.Stat(access.Kubeconfig)).To(HaveField("Mode()", os.FileMode(0o600)))
		Expect(access.Environment).To(And(ContainElement("KUBECONFIG="+access.Kubeconfig), Not(ContainElement(HavePrefix("KUBERNETES_")))))
		for _, token := range []string{"", "wrong"} {
			stranger := rest.AnonymousClientConfig(config)
			stranger.BearerToken = token
			_, err := kubernetes.NewForConfigOrDie(stranger).CoreV1().Nodes().List(ctx, metav1.ListOptions{})
			Expect(err).To(Satisfy(apierrors.IsUnauthorized))
		}
	})

	It("runs what is applied, and keeps its field managers through our own writes", func() {
		Expect(outside.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}})).To(Succeed())
		Expect(apply("first", web("one"))).To(Succeed())
		Eventually(readyPods, patience).Should(HaveLen(1))
		Expect(apply("first", web("one"))).To(Succeed())
		Expect(apply("second", web("two"))).To(MatchError(ContainSubstring(`conflict with "first"`)))
		scale := &autoscalingv1.Scale{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: autoscalingv1.ScaleSpec{Replicas: 2}}
		Expect(typed.AppsV1().Deployments("shop").UpdateScale(ctx, "web", scale, metav1.UpdateOptions{})).To(HaveField("Spec", scale.Spec))
		Eventually(readyPods, patience).Should(HaveLen(2))
		Expect(traced("outside", "Deployment")).To(Equal([]string{
			"patch web: 201, 1 changed", "patch web: 200, 0 changed", "patch web: 409, 0 changed", "patch web: 200, 1 changed",
		}))
	})

	It("stamps objects with the real date, however fast it runs", func() {
		before := time.Now().Truncate(time.Second)
		Expect(outside.DeleteAllOf(ctx, &corev1.Pod{}, client.InNamespace("shop"))).To(Succeed())
		Expect(traced("outside", "Pod")).To(HaveExactElements(HavePrefix("delete web-"), HavePrefix("delete web-")))
		Eventually(readyPods, patience).Should(HaveLen(2))
		Expect(readyPods()).To(HaveEach(HaveField("CreationTimestamp.Time", And(BeTemporally(">=", before), BeTemporally("<=", time.Now())))))
	})

	It("shows an eviction with its budget, and one that is refused", func() {
		budget := parse(`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web, namespace: shop}, spec: {minAvailable: 2, selector: {}}}`)
		Expect(outside.Create(ctx, budget)).To(Succeed())
		pod := readyPods()[0]
		Expect(outside.SubResource("eviction").Create(ctx, &pod, &policyv1.Eviction{})).To(Satisfy(apierrors.IsTooManyRequests))
		Expect(outside.Patch(ctx, budget, client.RawPatch("application/merge-patch+json", []byte(`{"spec":{"minAvailable":1}}`)))).To(Succeed())
		Expect(outside.SubResource("eviction").Create(ctx, &pod, &policyv1.Eviction{DeleteOptions: &metav1.DeleteOptions{DryRun: []string{"All"}}})).To(Succeed())
		Expect(outside.SubResource("eviction").Create(ctx, &pod, &policyv1.Eviction{})).To(Succeed())
		Expect(traced("outside", "Pod")[2:]).To(HaveExactElements("evict "+pod.Name+": 429, 0 changed", "evict "+pod.Name+": 201, 2 changed"))
	})

	It("takes the server's generated names, and leaves out dry runs", func() {
		generated := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", GenerateName: "made-"}}
		Expect(outside.Create(ctx, generated.DeepCopy(), client.DryRunAll)).To(Succeed())
		Expect(outside.Create(ctx, generated)).To(Succeed())
		Expect(outside.Delete(ctx, generated, client.DryRunAll)).To(Succeed())
		Expect(outside.Delete(ctx, generated)).To(Succeed())
		Expect(traced("outside", "ConfigMap")).To(Equal([]string{"create " + generated.Name + ": 201, 1 changed", "delete " + generated.Name + ": 200, 1 changed"}))
	})

	It("lets an API fault refuse a write before the server sees it", func() {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "key"}}
		Expect(outside.Create(ctx, secret)).To(MatchError(ContainSubstring("injected fault")))
		Expect(outside.Get(ctx, client.ObjectKeyFromObject(secret), secret)).To(Satisfy(apierrors.IsNotFound))
	})

	It("follows custom kinds, and what the server itself does to them", func() {
		definition := parse(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}, spec: {
  group: example.com, scope: Cluster, names: {plural: widgets, kind: Widget},
  versions: [{name: v1, served: true, storage: true, subresources: {status: {}},
    schema: {openAPIV3Schema: {type: object, properties: {status: {type: object, properties: {ready: {type: boolean}}}}}}}]}}`)
		Expect(outside.Create(ctx, definition)).To(Succeed())
		Eventually(func() error {
			return outside.Create(ctx, parse(`{apiVersion: example.com/v1, kind: Widget, metadata: {name: one}}`))
		}, patience, "100ms").Should(Succeed())
		Expect(traced("outside", "Widget")).To(ContainElement("create one: 201, 1 changed"))
		widget := parse(`{apiVersion: example.com/v1, kind: Widget, metadata: {name: one}}`)
		Expect(outside.Status().Patch(ctx, widget, client.RawPatch("application/merge-patch+json", []byte(`{"status":{"ready":true}}`)))).To(Succeed())
		Expect(widget.Object).To(HaveKeyWithValue("status", HaveKeyWithValue("ready", true)))
		Expect(traced("outside", "Widget")).To(ContainElement("patch-status one: 200, 1 changed"))
		Expect(outside.Delete(ctx, definition)).To(Succeed())
		Eventually(func() error { return outside.Get(ctx, client.ObjectKeyFromObject(definition), definition) }, patience, "100ms").Should(Satisfy(apierrors.IsNotFound))
		Eventually(func() []string {
			return slices.Concat(traced("api-server", "Widget"), traced("namespace-controller", "Widget"))
		}, patience).Should(ContainElement("delete one: 200, 1 changed"))
	})

	It("dials neither a node nor an aggregated API", func() {
		Expect(typed.CoreV1().Pods("shop").GetLogs(readyPods()[0].Name, &corev1.PodLogOptions{}).Do(ctx).Error()).To(MatchError(ContainSubstring("runs no containers")))
		Expect(typed.CoreV1().RESTClient().Get().AbsPath("/api/v1/nodes/worker/proxy/healthz").Do(ctx).Error()).To(MatchError(ContainSubstring("runs no containers")))
		Expect(outside.Create(ctx, parse(`{apiVersion: v1, kind: Service, metadata: {name: api, namespace: shop}, spec: {type: ExternalName, externalName: localhost}}`))).To(Succeed())
		extension := parse(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.extra.example.com}, spec: {
  group: extra.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1, insecureSkipTLSVerify: true, service: {namespace: shop, name: api, port: %d}}}`, port)
		Expect(outside.Create(ctx, extension)).To(Succeed())
		Eventually(func() string {
			Expect(outside.Get(ctx, client.ObjectKeyFromObject(extension), extension)).To(Succeed())
			return fmt.Sprint(extension.Object["status"])
		}, patience, "100ms").Should(ContainSubstring("upsim-dials-nothing"))
		Expect(dialled.Load()).To(BeZero())
	})

	It("empties a namespace that is deleted", func() {
		Expect(outside.Delete(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}})).To(Succeed())
		Eventually(func() error { return outside.Get(ctx, client.ObjectKey{Name: "shop"}, &corev1.Namespace{}) }, patience, "100ms").Should(Satisfy(apierrors.IsNotFound))
		Expect(outside.Get(ctx, client.ObjectKey{Namespace: "shop", Name: "web"}, &appsv1.Deployment{})).To(Satisfy(apierrors.IsNotFound))
	})
})
