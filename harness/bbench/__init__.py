from bbench.options import Options as Options
