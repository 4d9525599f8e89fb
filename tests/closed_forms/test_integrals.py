"""Each family of integrals, inside its region, on its faces and outside it."""

import pytest

from tests.closed_forms.oracle import check


@pytest.mark.parametrize(
    "case",
    [
        (
            "x**(a-1)*exp(-b*x**c); 0; oo",
            "a=3/2 b=2 c=1, a=-2 b=1/2 c=-3",
            "a=0 b=1 c=1, a=1 b=0 c=1, a=1 b=1 c=0, a=1 b=1 c=-1",
        ),
        ("x**(a-1)*exp(-b*x); 1; oo", "a=1/2 b=2, a=-1 b=0, a=-2 b=1", "a=0 b=0, a=-5 b=-1"),
        ("x**(a-1)*exp(b*x); 1; 2", "a=0 b=0, a=-1 b=2, a=1/3 b=-1, a=2 b=0"),
        ("x**(a-1)*exp(-b*x); 0; y", "a=3/2 b=-1 y=2, a=2 b=0 y=3", "a=0 b=1 y=1"),
        ("exp(x)/x**2; 1; 3", ""),
    ],
    ids=lambda case: case[0],
)
def test_gamma(case):
    check(*case)


@pytest.mark.parametrize(
    "case",
    [
        ("x**2*exp(-a*x**2+b*x); -oo; oo", "a=2 b=-3", "a=0 b=0, a=-1 b=1"),
        ("exp(-a*x**2-b*x); 0; oo", "a=1 b=-2, a=0 b=3", "a=0 b=0, a=-1 b=5"),
        ("exp(a*x**2+b*x); 0; 1", "a=2 b=1, a=-2 b=1, a=0 b=1, a=0 b=0"),
        ("exp(-x**2/2)*erfc(a*x+b); -oo; oo", "a=2 b=1, a=0 b=-1"),
        ("exp(-x**2)*erfc(a*x)*erfc(b*x); -oo; oo", "a=1 b=-2"),
        ("exp(-x**2/2)/(p+(x-m)**2); -oo; oo", "p=2 m=1, p=1 m=0"),
        ("Abs(x-m)**a*exp(-x**2); -oo; oo", "a=1/2 m=1, a=3 m=0", "a=-1 m=2"),
    ],
    ids=lambda case: case[0],
)
def test_gaussian(case):
    check(*case)


@pytest.mark.parametrize(
    "case",
    [
        ("(1+c*x)**a; 0; 1; c > -1", "a=2 c=0, a=-1 c=2, a=1/2 c=-1/2"),
        ("1/(x-c)**2; 0; 1", "c=2, c=-1/2", "c=0, c=1/2, c=1"),
        ("x**2*exp(a*x); -1; y", "a=0 y=2, a=-3 y=1/2"),
        ("x*exp(-a*x)*sin(k*x)**2; 0; 2", "a=0 k=0, a=1 k=0, a=0 k=2, a=-1 k=1"),
    ],
    ids=lambda case: case[0],
)
def test_elementary(case):
    check(*case)


@pytest.mark.parametrize(
    "case",
    [
        ("x**(a-1)*(1-x)**(b-1); 0; 1", "a=3/2 b=2", "a=0 b=1, a=1 b=0"),
        ("x**(a-1)*(p+x)**(-b); 0; oo", "a=2 b=4 p=3", "a=2 b=2 p=1"),
        ("x**(a-1)*(1-x)**(b-1)*(1+z*x)**c; 0; 1; z >= -1", "a=2 b=3/2 c=-2 z=3, a=1 b=3 c=-1 z=-1, a=1 b=1 c=1/2 z=0"),
        ("(1-x**2)**v*exp(k*x); -1; 1", "v=1/2 k=2, v=1 k=0, v=2 k=-1"),
        ("x**(a-1)*(1+x)**b*exp(-c*x); 0; oo", "a=3/2 b=1/3 c=2, a=1 b=-3 c=0", "a=1 b=-1 c=0, a=1 b=-9 c=-1"),
        ("x**(p-1)*(1-x)**(q-1); 1/4; 1/2", "p=1/3 q=5/2"),
    ],
    ids=lambda case: case[0],
)
def test_euler(case):
    check(*case)


@pytest.mark.parametrize(
    "case",
    [
        ("(1+(x-m)**2/p)**(-a); -oo; oo", "a=2 m=3 p=2", "a=1/2 m=0 p=1"),
        ("x**(a-1)/(1+2*c*x+x**2); 0; oo", "a=1 c=0, a=1/2 c=1, a=1 c=3, a=1 c=-1/2", "a=1 c=-1, a=2 c=0"),
        ("1/((x**2+a**2)*(x**2+b**2)); -oo; oo", "a=1 b=2, a=1 b=1, a=-1 b=1", "a=0 b=1"),
        ("1/(x**2+b*x+1)**2; 0; oo", "b=0, b=2, b=3, b=-1", "b=-2, b=-3"),
        ("1/((x+p)*(x+q)*(x+1)); 0; oo", "p=2 q=3, p=2 q=2, p=1 q=2, p=1 q=1"),
        ("1/(x**3+x+1); 0; oo", ""),
    ],
    ids=lambda case: case[0],
)
def test_quadratics_and_fractions(case):
    check(*case)


@pytest.mark.parametrize(
    "case",
    [
        ("x**(s-1)*exp(-a*x-b/x); 0; oo", "s=1 a=1 b=2, s=2 a=1 b=0, s=-2 a=0 b=1", "s=0 a=1 b=0, s=1 a=1 b=-1"),
        ("x**(-5/2)*exp(-p*x-q/x); 0; y", "p=1 q=2 y=3"),
        ("exp(-c*x**4-a*x**2); -oo; oo", "c=1 a=-1, c=2 a=3, c=0 a=1, c=1 a=0", "c=0 a=0, c=-1 a=1"),
        ("x**(s-1)*exp(-x**2-b*x); 0; oo", "s=5/3 b=-2"),
        ("exp(b*x)*besselk(1,sqrt(1+x**2))/sqrt(1+x**2); -oo; oo", "b=1/2", "b=2"),
        ("besselk(0,x)*exp(-a*x); 0; oo", "a=-1/2, a=0, a=2", "a=-1"),
    ],
    ids=lambda case: case[0],
)
def test_bessel(case):
    check(*case)


@pytest.mark.parametrize(
    "case",
    [
        ("x**(s-1)/(exp(x-m)-1); 0; oo; m <= 0", "s=3 m=0, s=1 m=-1", "s=1 m=0"),
        ("x**(s-1)/(exp(x-m)+1); 0; oo", "s=3/2 m=2, s=1 m=0"),
        ("x**(s-1)*exp(x)/(exp(x)+1)**2; 0; oo", "s=1, s=2, s=5/2"),
        ("x**3/(exp(x)-1); 0; y", "y=2"),
        ("x**(s-1)*log(1+exp(-x)); 0; oo", "s=2"),
    ],
    ids=lambda case: case[0],
)
def test_bose_and_fermi(case):
    check(*case)


@pytest.mark.parametrize(
    "case",
    [
        ("exp(a*cos(x)+b*sin(x))*(1+cos(2*x)); 0; 2*pi", "a=1 b=-2, a=0 b=0"),
        ("cos(x)**a*exp(k*x); -pi/2; pi/2", "a=3/2 k=1, a=1 k=0"),
        ("sin(x)**2/x**a; 1; 3", "a=2, a=1/2"),
    ],
    ids=lambda case: case[0],
)
def test_circle(case):
    check(*case)


@pytest.mark.parametrize(
    "case",
    [
        ("x**(s-1)*besselk(v,x); 0; oo", "s=2 v=1/2", "s=1 v=-1"),
        ("x**(s-1)*log(1+x); 0; oo", "s=-1/2", "s=0, s=-1"),
        ("x*sqrt(x**2-1)*exp(-b*x); 1; oo", "b=2", "b=0"),
        ("erfc(x)*exp(-p*x**2); 0; oo", "p=2"),
        ("x*besselk(0,p*x)*besselk(0,x); 0; oo", "p=1, p=2"),
        ("exp(-x**3-x); 0; oo", ""),
        ("airyai(x)**2; 0; oo", ""),
        ("exp(-a*x)*besseli(0,x); 0; oo", "a=2", "a=1"),
        ("(1-cos(x))/x**a; 0; 1", "a=1, a=2", "a=3"),
    ],
    ids=lambda case: case[0],
)
def test_mellin_and_termwise(case):
    check(*case)
