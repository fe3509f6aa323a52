package server

import (
	"log/slog"
	"net/netip"
	"time"

	"github.com/folderd/folderd/gateway"
)

// Config configures the service and its built-in gateway. Its zero value works.
type Config struct {
	// Database is a SQLite file or a postgres:// URL. The default is folderd.db.
	Database string
	// PoolSize bounds the connections to the database. The default is 16.
	PoolSize int
	// Distribute shards the tables by tenant over the workers of a Citus cluster. They stay so without it.
	Distribute bool
	// UniqueNames refuses a new sibling whose name differs from another's only in case, or not at all.
	// The database stores this rule, which then binds every process until NoUniqueNames lifts it.
	UniqueNames, NoUniqueNames bool
	// Cascade says when a delete takes descendants along: "request", "never" or "always". The database
	// stores it too. Empty keeps the stored rule, which is "request" at first.
	Cascade string
	// LocalRules applies UniqueNames and Cascade to this process alone, and stores nothing. They then cannot
	// lift what the database forbids.
	LocalRules bool
	// HistoryRetention is how long changes are kept. The default keeps them for ever.
	HistoryRetention time.Duration
	// OIDC accepts the JWTs of an issuer, beside folderd's own tokens.
	OIDC OIDC
	// NotifyURL is a webhook, to which Serve posts JSON when any process makes or decides a proposal.
	// NotifySecret, if set, signs that as Standard Webhooks does. It is base64, perhaps after "whsec_".
	NotifyURL, NotifySecret string
	// Clock tells the time by which changes are dated, and by which tokens, request ids, allowances and
	// proposals expire. It defaults to time.Now, and is for tests.
	Clock func() time.Time

	// RateLimit is the calls a second allowed to each caller. 0 means 1,000, and below 0 no limit.
	RateLimit int
	// MaxInFlight bounds the calls in progress; more are refused at once. The default is 1,024.
	MaxInFlight int
	// TrustedProxies are the peers whose X-Forwarded-For is believed.
	TrustedProxies []netip.Prefix
	// Logger defaults to slog.Default.
	Logger *slog.Logger
	// FirstTokenAdvice is what Serve logs about making a token when the database has none.
	// By default it names the folderd command and Server.Operator.
	FirstTokenAdvice string

	// NoUI turns off the review pages, which are otherwise at /ui/. They take their address from
	// Gateway.PublicURL.
	NoUI bool
	// Gateway configures MCP. The server fills in its Issuer, Scopes, Metrics, Logger, RateLimit, MaxInFlight,
	// TrustedProxies and TrustedOrigins.
	Gateway gateway.Config
	// HTTP says where to listen.
	HTTP HTTP
}

// OIDC says which JWTs to accept and how to read them. Their users are "oidc:" and the subject.
type OIDC struct {
	// Issuer is the issuer's URL. Empty turns OIDC off.
	Issuer string
	// Audience is one audience, or several between commas. A token must name one of them. It is required.
	Audience string
	// TenantClaim names the claim that holds the tenant, "tenant" by default. A token without it is
	// refused. In a claim's name, a dot steps into an object or is part of a key.
	TenantClaim string
	// RolesClaim names the claim that holds a role or a list of them, "roles" by default.
	RolesClaim string
	// AdminRole makes its holders admins. By default no JWT is an admin's.
	AdminRole string
	// AgentRole marks its holders as agents, even if their client is trusted.
	AgentRole string
	// Tenant puts the user of every JWT in this tenant, and no claim is read for it.
	Tenant string
	// Scopes are the OAuth scopes, between spaces or commas, that MCP clients are told to ask the issuer
	// for. The service does not check a token's scopes.
	Scopes string
	// TrustedClients are the ids, between commas, of the clients that no model drives. The JWT of any other
	// client is an agent's, which the service holds to an allowance. Through MCP every JWT is an agent's.
	TrustedClients string
	// ClientID is the public client by which the review pages sign a person in at the issuer. It is trusted.
	// Its redirect address is /ui/callback.
	ClientID string
}

// GatewayConfig configures a gateway that runs apart from the service, without a database.
type GatewayConfig struct {
	// URL is the service's base URL.
	URL string
	// Token is a delegate token.
	Token string
	// CAFile holds the PEM certificates to trust toward the service, in place of the system's.
	CAFile string

	// Gateway configures MCP. RunGateway fills in its Metrics.
	Gateway gateway.Config
	// HTTP says where to listen.
	HTTP HTTP
}

// HTTP configures a listener.
type HTTP struct {
	// Listen is the address, 127.0.0.1:8080 by default. Port 0 picks a free one.
	Listen string
	// CertFile and KeyFile, both PEM, turn TLS on.
	CertFile, KeyFile string
	// AllowOrigins lets web pages from these origins, such as https://app.example.com, call RPC and MCP.
	// By default no other origin's page may.
	AllowOrigins []string
	// MetricsListen is where Prometheus metrics are served, at /metrics. By default they are not.
	MetricsListen string
	// DrainDelay is how long to go on serving after /readyz starts to fail at shutdown, so that a
	// load balancer can notice.
	DrainDelay time.Duration
	// MaxConnectionAge tells a client to reconnect once its connection is about this old, so that
	// clients spread over new replicas. Calls in progress finish. By default there is no limit.
	MaxConnectionAge time.Duration
	// OnListen, if set, is called with the base URL once connections are accepted.
	OnListen func(url string)
}
