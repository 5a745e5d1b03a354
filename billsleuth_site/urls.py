from django.conf import settings
from django.contrib.auth import views as auth_views
from django.urls import include, path, re_path

from billsleuth_site.mcp_http import McpView
from investigations.admin import site
from investigations.integrations.stripe import webhook as stripe_webhook
from investigations.integrations.zendesk import views as zendesk
from investigations.monitoring import health
from investigations.monitoring.metrics import MetricsView
from investigations.web.support.views import home

handler403 = "investigations.web.parts.access.forbidden"

urlpatterns = [
    path("", home, name="home"),
    path("login/", auth_views.LoginView.as_view(template_name="support/login.html"), name="login"),
    path("logout/", auth_views.LogoutView.as_view(), name="logout"),
    path("support/", include("investigations.web.support.urls")),
    path("admin/", site.urls),
    path("api/v1/", include("investigations.api.urls")),
    path("webhooks/stripe/", stripe_webhook.receive),
    path("webhooks/zendesk/", zendesk.receive),
    re_path("^mcp/?$", McpView.as_view()),
    path("healthz", health.healthz),
    path("readyz", health.readyz),
    path("metrics", MetricsView.as_view()),
]
if settings.OIDC_RP_CLIENT_ID:
    urlpatterns.append(path("oidc/", include("mozilla_django_oidc.urls")))
