// Runs the Gateway API's conformance suite, unchanged, against the sandbox. `npm run conformance` starts it.
package conformance

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"

	"golang.org/x/net/websocket"
	"sigs.k8s.io/gateway-api/conformance"
	"sigs.k8s.io/gateway-api/conformance/utils/roundtripper"
)

var listenerMap = flag.String("listener-map", "", "URL of the sandbox's map from DNS name and port to loopback address")

func TestConformance(t *testing.T) {
	options := conformance.DefaultOptions(t)
	options.RoundTripper = &roundtripper.DefaultRoundTripper{
		Debug:             options.Debug,
		TimeoutConfig:     options.TimeoutConfig,
		CustomDialContext: dialListener,
	}
	options.WebSocketDialer = webSocketDialer{}
	conformance.RunConformanceWithOptions(t, options)
}

// dialListener connects to the loopback port that stands for a load balancer's "name:port". It looks up no name in DNS.
func dialListener(ctx context.Context, network, address string) (net.Conn, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, *listenerMap+"/"+address, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("cannot dial %s: %s", address, body)
	}
	return new(net.Dialer).DialContext(ctx, network, string(body))
}

type webSocketDialer struct{}

// Dial takes ws:// URLs, which are all that the suite uses.
func (webSocketDialer) Dial(url, protocol, origin string) (*websocket.Conn, error) {
	config, err := websocket.NewConfig(url, origin)
	if err != nil {
		return nil, err
	}
	if protocol != "" {
		config.Protocol = []string{protocol}
	}
	connection, err := dialListener(context.Background(), "tcp", config.Location.Host)
	if err != nil {
		return nil, err
	}
	socket, err := websocket.NewClient(config, connection)
	if err != nil {
		connection.Close()
	}
	return socket, err
}
