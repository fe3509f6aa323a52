package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/folderd/folderd/internal/testing/testdb"
)

func TestTracesURL(t *testing.T) {
	for flags, want := range map[telemetryFlags]string{
		{}:                               "",
		{OTLPEndpoint: "http://c:4318"}:  "http://c:4318/v1/traces",
		{OTLPEndpoint: "http://c/otlp"}:  "http://c/otlp/v1/traces",
		{OTLPEndpoint: "http://c/otlp/"}: "http://c/otlp/v1/traces",
		{OTLPEndpoint: "http://c/otlp/v1/traces"}:                        "http://c/otlp/v1/traces",
		{OTLPEndpoint: "http://c", OTLPTracesEndpoint: "http://d/spans"}: "http://d/spans",
	} {
		got, err := flags.tracesURL()
		if err != nil {
			t.Fatal(err)
		}
		equal(t, got, want)
	}
}

func TestOnlyTrueDisablesTheSDK(t *testing.T) {
	db := onDatabase(t, testdb.SQLite(t))
	token := db.token("--user", "ana", "--admin")
	t.Setenv("OTEL_BSP_SCHEDULE_DELAY", "3600000") // so that all spans are sent at once, at exit
	for value, want := range map[string]string{"True": "", "1": "/otlp/v1/traces"} {
		var paths output
		collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(&paths, r.URL.Path)
		}))
		t.Cleanup(collector.Close)
		t.Setenv("OTEL_SDK_DISABLED", value)
		cmd, url, log := startBinary(t, append([]string{"serve", "--otlp-endpoint", collector.URL + "/otlp"}, db.suffix...)...)
		shell{T: t}.ok("tree", "--url", url, "--token", token)
		send(t, cmd, os.Interrupt)
		if err := cmd.Wait(); err != nil {
			t.Fatalf("%v\n%s", err, log)
		}
		equal(t, paths.String(), want)
	}
}

func TestOnlyAFailedProbeIsLogged(t *testing.T) {
	db := onDatabase(t, testdb.SQLite(t))
	delegate := db.token("--user", "gateway", "--delegate")
	service, _, serviceLog := db.start("serve")
	gateway, _, gatewayLog := shell{T: t}.start("gateway", "--url", service, "--token", delegate)
	before := serviceLog.String() + gatewayLog.String()
	for _, probe := range []string{service + "/healthz", service + "/readyz", gateway + "/healthz", gateway + "/readyz"} {
		contains(t, getWithoutToken(t, probe), "200")
	}
	equal(t, serviceLog.String()+gatewayLog.String(), before)

	refused, _, _ := shell{T: t}.start("gateway", "--url", service, "--token", "fld_unknown")
	contains(t, getWithoutToken(t, refused+"/readyz"), "503")
	contains(t, serviceLog.String(), "WhoAmI", "UNAUTHENTICATED")
}
