package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/cluster/live"
	"github.com/upsim/upsim/sim"
)

func shippedJob(g *WithT) (claim *corev1.PersistentVolumeClaim, job *batchv1.Job) {
	text, err := os.ReadFile("../../fuzz/deploy/job.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	documents := strings.Split(string(text), "\n---\n")
	g.Expect(documents).To(HaveLen(2))
	g.Expect(yaml.UnmarshalStrict([]byte(documents[0]), &claim)).To(Succeed())
	g.Expect(yaml.UnmarshalStrict([]byte(documents[1]), &job)).To(Succeed())
	claim.Namespace, job.Namespace = "default", "default"
	return claim, job
}

func TestRealServerAcceptsTheShippedJob(t *testing.T) {
	if allowed, _ := scriptCondition("envtest"); !allowed {
		t.Skip("this needs a real API server: set UPSIM_ENVTEST=1 to install one, or KUBEBUILDER_ASSETS")
	}
	g := NewWithT(t)
	backend, err := live.Envtest(live.Options{Progress: os.Stderr})
	g.Expect(err).NotTo(HaveOccurred())
	kernel := sim.New(sim.Options{})
	defer kernel.Close()
	server, err := cluster.New(kernel, cluster.Options{Backend: backend, APIOnly: true})
	g.Expect(err).NotTo(HaveOccurred())
	defer server.Close()
	create := func(object kube.Object) error {
		_, err := server.Write(kube.Request{Verb: kube.Create, Object: object})
		return err
	}

	claim, job := shippedJob(g)
	broken := job.DeepCopy()
	broken.Spec.CompletionMode = nil
	g.Expect(create(broken)).To(MatchError(ContainSubstring("backoffLimitPerIndex")))
	g.Expect(create(claim)).To(Succeed())
	g.Expect(create(job)).To(Succeed())
}

func TestShippedJobsCommandWorksForEachIndex(t *testing.T) {
	g := NewWithT(t)
	_, job := shippedJob(g)
	container, volume := job.Spec.Template.Spec.Containers[0], t.TempDir()
	g.Expect(container.Command).To(BeEmpty(), "the image's entry point is upsim")
	variable := container.Env[0]
	g.Expect(variable.ValueFrom.FieldRef.FieldPath).To(Equal(fmt.Sprintf("metadata.annotations['%s']", batchv1.JobCompletionIndexAnnotation)))

	runs := strconv.Itoa(2 * int(*job.Spec.Completions))
	for index := range int(*job.Spec.Completions) {
		inPod := strings.NewReplacer("$("+variable.Name+")", strconv.Itoa(index), "="+container.VolumeMounts[0].MountPath+"/", "="+volume+"/")
		var arguments []string
		for _, argument := range container.Args {
			arguments = append(arguments, inPod.Replace(argument))
		}
		g.Expect(arguments).To(ContainElement(HavePrefix("--out="+volume)), "the campaign is saved on the volume")
		output, err := exec.Command("upsim", append(arguments, "--runs", runs)...).CombinedOutput()
		g.Expect(err).NotTo(HaveOccurred(), string(output))
	}
	shards, err := filepath.Glob(filepath.Join(volume, "*"))
	g.Expect(err).NotTo(HaveOccurred())
	// With a shard missing, the status is not 0.
	g.Expect(exec.Command("upsim", append([]string{"report"}, shards...)...).Output()).To(ContainSubstring("No findings in " + runs + " runs"))
}
