// Package cluster reaches Kubernetes with the user's rights, and each node through the DaemonSet's pod on it.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// requestTimeout bounds each request but an exec, unless --request-timeout is given.
const requestTimeout = 30 * time.Second

// Cluster is a cluster that has the DaemonSet.
type Cluster struct {
	Config    *rest.Config // for the client of any other API group
	Core      coreclient.CoreV1Interface
	Namespace string // of --namespace, or else of the context
	DaemonSet *appsv1.DaemonSet
}

// Connect reads the kubeconfig, and finds the DaemonSet. Its namespace may be left empty.
func Connect(ctx context.Context, flags *genericclioptions.ConfigFlags, daemonSetNamespace string) (*Cluster, error) {
	kubeconfig := flags.ToRawKubeConfigLoader()
	namespace, _, err := kubeconfig.Namespace()
	if err != nil {
		return nil, kubeconfigError(err)
	}
	config, err := flags.ToRESTConfig()
	if err != nil {
		return nil, kubeconfigError(err)
	}
	// With no config at all, client-go falls back on whatever listens on localhost:8080.
	raw, _ := kubeconfig.RawConfig() // it has just been read
	if raw.CurrentContext == "" && *flags.Context == "" && *flags.APIServer == "" && config.Host == clientcmd.ClusterDefaults.Server {
		return nil, kubeconfigError(clientcmd.ErrEmptyConfig)
	}
	config.QPS = -1 // by default, client-go makes five requests a second
	config.Timeout = cmp.Or(config.Timeout, requestTimeout)
	config.WarningHandler = rest.NoWarnings{}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, kubeconfigError(err)
	}
	core, coreErr := coreclient.NewForConfigAndClient(config, client)
	apps, appsErr := appsclient.NewForConfigAndClient(config, client)
	if err := cmp.Or(coreErr, appsErr); err != nil {
		return nil, kubeconfigError(err)
	}
	c := &Cluster{Config: config, Core: core, Namespace: namespace}
	c.DaemonSet, err = findDaemonSet(ctx, apps, daemonSetNamespace, namespace)
	if err != nil {
		return nil, err
	}
	return c, nil
}

func kubeconfigError(err error) error {
	if clientcmd.IsEmptyConfig(err) {
		return errors.New("no cluster is chosen; name a kubeconfig with --kubeconfig or KUBECONFIG, or a context with --context")
	}
	return fmt.Errorf("read the kubeconfig: %w", err)
}
