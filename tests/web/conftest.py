from tests import loopback_web

web, start = loopback_web.web, loopback_web.start
